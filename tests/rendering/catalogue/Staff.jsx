import { useData } from "./data.js";

export default function Staff() {
  return (
    <ul>
      {useData("staff", "all")?.map((post) => (
        <li key={post}>{post}</li>
      ))}
    </ul>
  );
}
