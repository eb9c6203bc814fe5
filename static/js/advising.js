// htmx replaces the planner whenever a checkbox changes. Preserve the course list's scroll position across the swap.
const planner = document.getElementById("planner");
const getCourseList = () => document.getElementById("course-list");
let savedScrollTop = 0;
planner.addEventListener("htmx:beforeSwap", () => (savedScrollTop = getCourseList().scrollTop));
planner.addEventListener("htmx:afterSwap", () => (getCourseList().scrollTop = savedScrollTop));
