// A course catalogue with client-side routes. Each part is a lazy chunk, and fetches its data.
import { Suspense, createElement, lazy } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, Route, Routes } from "react-router";

const part = (load) => createElement(lazy(load));

createRoot(document.getElementById("root")).render(
  <BrowserRouter>
    <nav>
      {["courses", "staff"].map((name) => (
        <Link key={name} to={`/${name}`}>
          {name}
        </Link>
      ))}
    </nav>
    <Suspense fallback="Loading">
      <Routes>
        <Route index element={<h1>Welcome to the prospectus</h1>} />
        <Route path="courses" element={part(() => import("./Courses.jsx"))} />
        <Route path="courses/:number" element={part(() => import("./Course.jsx"))} />
        <Route path="staff" element={part(() => import("./Staff.jsx"))} />
        <Route path="*" element={<h1>Page not found</h1>} />
      </Routes>
    </Suspense>
  </BrowserRouter>,
);
