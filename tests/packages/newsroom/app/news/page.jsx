"use client";

import { useEffect, useState } from "react";

export default function News() {
  const [stories, setStories] = useState([]);
  const load = async (page) => {
    const story = await (await fetch(`/api/stories?page=${page}&t=${Date.now()}`)).json();
    setStories((earlier) => [...earlier.slice(0, page), story]);
  };
  useEffect(() => void load(0), []);
  return (
    <>
      <h1>News</h1>
      {stories.map(({ title }) => (
        <p key={title}>{title}</p>
      ))}
      {stories.at(-1)?.isLast === false && <button onClick={() => load(stories.length)}>Load more</button>}
    </>
  );
}
