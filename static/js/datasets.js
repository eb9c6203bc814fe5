// A checkbox with `data-select-all="NAME"` checks or unchecks every checkbox named NAME in its form.
document.addEventListener("change", ({ target }) => {
  const fieldName = target.dataset.selectAll;
  if (!fieldName) return;
  for (const checkbox of target.form.querySelectorAll(`[name="${fieldName}"]`)) checkbox.checked = target.checked;
});

// Reload when another column is selected, so that the step form always belongs to the column displayed.
document.querySelector("[data-submit-on-change]")?.addEventListener("change", ({ target }) => target.form.submit());
