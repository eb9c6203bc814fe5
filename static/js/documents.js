// Starts the download of a finished PDF once per session, so that returning to its page does not repeat it.
const link = document.getElementById("download");
if (link && !sessionStorage.getItem(link.href)) {
  sessionStorage.setItem(link.href, "started");
  link.click();
}
