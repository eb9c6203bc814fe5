// The classification page. It marks invalid fields and keeps the last node of the student's path in the viewport.
import { getCanvas, MIN_READABLE_SCALE } from "./canvas.js";

const canvas = getCanvas(document.querySelector("[data-canvas]"));

function updatePrediction() {
  const invalidFieldIds = [...document.querySelectorAll("[data-invalid]")].map((notice) => notice.dataset.invalid);
  for (const field of document.querySelectorAll("#student :is(input, select)")) field.ariaInvalid = invalidFieldIds.includes(field.id) ? "true" : null;
  const endNode = document.getElementById(document.querySelector("[data-end]").dataset.end);
  canvas.picture.classList.toggle("stale", !endNode);
  if (!endNode) return;
  endNode.classList.add("chosen");
  if (endNode.id === "node-0") canvas.reserveHeight(MIN_READABLE_SCALE);
  canvas.fit({ minScale: MIN_READABLE_SCALE, animate: false });
  canvas.reveal([endNode], false);
}

updatePrediction();
document.getElementById("answer").addEventListener("htmx:afterSettle", updatePrediction);
// On a phone the prediction is below the form, outside the viewport.
document.getElementById("student").addEventListener("submit", () => document.getElementById("answer").scrollIntoView({ block: "nearest" }));
