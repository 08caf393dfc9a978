// A real OpenID Connect provider on loopback, for the archive whose address it is given. Any password will do, and a
// person's name is also their one group.
import { createServer } from "node:http";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.2", () => {
  const issuer = `http://127.0.0.2:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients: [
      { client_id: "yearbook", client_secret: "shared", redirect_uris: [`${process.argv[2]}/account/provider/return`] },
    ],
    claims: { profile: ["preferred_username", "groups"] },
    findAccount: (_, name) => ({
      accountId: name,
      claims: () => ({ sub: name, preferred_username: name, groups: [name] }),
    }),
  });
  server.on("request", provider.callback());
  console.log(`issuer ${issuer};`);
});
