export default { title: "Handbook", themeConfig: { sidebar: [{ text: "Fees", link: "/fees" }] } };
