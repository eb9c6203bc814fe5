// The contact slider. The server supplies the texts and rates of every step (build_contact_slider_step).
import { renderChart } from "./charts.js";

const section = document.getElementById("contact");
const slider = document.getElementById("contact-share");
const steps = JSON.parse(document.getElementById("contact-steps").textContent);

async function renderStep() {
  const step = steps.find(({ percent }) => percent === slider.valueAsNumber);
  slider.setAttribute("aria-valuetext", step.amount);
  for (const element of section.querySelectorAll("[data-shows]")) element.textContent = step[element.dataset.shows];
  const view = await renderChart(section.querySelector(".chart"));
  view.signal("fp_rate", step.fp_rate).signal("tp_rate", step.tp_rate).runAsync();
}

slider.addEventListener("input", renderStep);
// Back navigation restores the slider's position, but not the text.
window.addEventListener("pageshow", renderStep);
