// A list that grows as it is scrolled.
import { useEffect, useRef, useState } from "react";
import { Link } from "react-router";
import { ask } from "./data.js";

export default function Courses() {
  const [{ courses, next }, setList] = useState({ courses: [], next: 0 });
  const end = useRef();
  useEffect(() => {
    if (next === null) return;
    const observer = new IntersectionObserver(async ([{ isIntersecting }]) => {
      if (!isIntersecting) return;
      observer.disconnect();
      const more = await ask(`courses?from=${next}`);
      setList({ courses: [...courses, ...more.courses], next: more.next });
    });
    observer.observe(end.current);
    return () => observer.disconnect();
  }, [courses, next]);
  return (
    <main>
      {courses.map(({ number, name }) => (
        <p key={number} style={{ height: 500 }}>
          <Link to={`/courses/${number}`}>{name}</Link>
        </p>
      ))}
      <p ref={end}>{next === null ? "That is all" : "More"}</p>
    </main>
  );
}
