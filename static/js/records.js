// Copy a slider's value to the number input whose id is in `data-target-input`.
// The slider's `change` event then makes htmx reload the preview.
document.addEventListener("input", ({ target }) => {
  const inputId = target.dataset.targetInput;
  if (inputId) document.getElementById(inputId).value = target.value;
});
