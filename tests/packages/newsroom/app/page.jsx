"use client";

import Link from "next/link";
import { useEffect, useState } from "react";

export default function Home() {
  const [isRunning, setRunning] = useState(false);
  useEffect(() => setRunning(true), []);
  return (
    <>
      <h1>The college</h1>
      <Link href="/news">News</Link>
      {isRunning && <p>The page is running.</p>}
    </>
  );
}
