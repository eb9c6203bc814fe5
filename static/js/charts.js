// Renders each {% render_chart %} element with Vega as soon as it has a width.

let libraryPromise;

function loadLibrary(src) {
  libraryPromise ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src, type: "module", onload, onerror }));
  });
  return libraryPromise;
}

// Render the chart in `element` unless that is already done, and return a promise of its Vega view.
export function renderChart(element) {
  // The Content-Security-Policy blocks eval and inline styles, so use `ast` and disable the default styles.
  const options = { ast: true, actions: false, defaultStyle: false, renderer: "svg", tooltip: { disableDefaultStyle: true } };
  element.viewPromise ??= loadLibrary(element.dataset.library)
    .then(() => window.vegaEmbed(element, JSON.parse(element.dataset.chart), options))
    .then(({ view }) => {
      element.setAttribute("role", "img");
      element.setAttribute("aria-label", element.dataset.description);
      return view;
    });
  return element.viewPromise;
}

// A chart inside a closed <details> has no width, so rendering is deferred until it has one.
const resizeObserver = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) {
    if (contentRect.width === 0) continue;
    resizeObserver.unobserve(target);
    renderChart(target);
  }
});

function observeCharts() {
  for (const element of document.querySelectorAll("[data-chart]")) if (!element.viewPromise) resizeObserver.observe(element);
}

observeCharts();
document.addEventListener("htmx:afterSettle", observeCharts);
