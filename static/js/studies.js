// The study form. It hides the fields that do not apply, and sets the usage of all attributes at once.
const form = document.getElementById("study-form");

function updateVisibility() {
  for (const fieldGroup of form.querySelectorAll("[data-when]")) {
    fieldGroup.hidden = !fieldGroup.dataset.is.split(" ").includes(form.elements[fieldGroup.dataset.when].value);
  }
  for (const row of form.querySelectorAll("[data-column]")) row.hidden = row.dataset.column === form.elements.outcome.value;
  const leakNotice = form.querySelector("[data-suspects]");
  if (leakNotice) leakNotice.hidden = !leakNotice.querySelector("li:not([hidden])");
}

form.addEventListener("change", updateVisibility);
form.addEventListener("click", ({ target }) => {
  const usage = target.dataset.markAll;
  if (!usage) return;
  // A column that is excluded by default, such as a suspected leak, can only be included individually.
  const rowSelector = usage === "leave-out" ? "[role=radiogroup]" : "[role=radiogroup]:not([data-suspect])";
  for (const input of form.querySelectorAll(`${rowSelector} input[value="${usage}"]`)) input.checked = true;
  form.dispatchEvent(new Event("change"));
});
updateVisibility();
