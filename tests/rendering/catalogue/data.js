import { useEffect, useState } from "react";

export const ask = (...parts) => fetch(["", "api", ...parts].join("/")).then((answer) => answer.json());

export function useData(kind, name) {
  const [data, setData] = useState();
  useEffect(() => void ask(kind, name).then(setData), [kind, name]);
  return data;
}
