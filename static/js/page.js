// Event handlers for every page: busy forms, the file size limit, menus and failed htmx requests.

document.addEventListener("submit", (event) => {
  if (!event.defaultPrevented && event.target.method === "post") event.target.ariaBusy = "true";
  // Reset the busy state, because a form whose response is a download does not leave the page.
  setTimeout(() => (event.target.ariaBusy = null), 10_000);
});

document.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  const { maxFileBytes, fileSizeError } = document.body.dataset;
  target.setCustomValidity([...target.files].some((file) => file.size > Number(maxFileBytes)) ? fileSizeError : "");
  target.reportValidity();
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-select]")) target.select();
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});

const errorNotice = document.getElementById("request-failed");
for (const eventName of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(eventName, () => (errorNotice.hidden = false));
}
document.addEventListener("htmx:afterSwap", () => (errorNotice.hidden = true));

// Leaving the page aborts its pending requests, which htmx would log as errors.
const pendingRequests = new Set();
document.addEventListener("htmx:beforeSend", ({ detail: { xhr } }) => {
  pendingRequests.add(xhr);
  xhr.addEventListener("loadend", () => pendingRequests.delete(xhr));
});
addEventListener("beforeunload", () => pendingRequests.forEach((xhr) => (xhr.onabort = null)));
