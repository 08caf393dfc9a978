import { useParams } from "react-router";
import { useData } from "./data.js";

export default function Course() {
  const { number } = useParams();
  const course = useData("course", number);
  return (
    course && (
      <main>
        <h1>{course.name}</h1>
        <p>{course.syllabus}</p>
        <img alt="" src={["", "covers", number].join("/")} />
      </main>
    )
  );
}
