// Pan and zoom for core/canvas.html: drag, pinch, wheel, the buttons, and the keys + - 0. Lengths are CSS pixels.
const MARGIN = 20;
const MIN_SCALE = 0.04;
const MAX_SCALE = 3;
export const MIN_READABLE_SCALE = 0.7;

// A viewport onto an SVG. `x`, `y` and `scale` are the SVG's transform; `pointers` has each pressed pointer's last event.
class Canvas {
  x = 0;
  y = 0;
  scale = 1;
  pointers = new Map();

  constructor(element) {
    this.window = element.querySelector(".canvas-window");
    this.picture = element.querySelector(".canvas-picture");
    for (const button of element.querySelectorAll("[data-zoom]")) button.onclick = () => this.zoom(Number(button.dataset.zoom));
    element.querySelector("[data-fit]").onclick = () => this.fit();
    this.window.addEventListener("wheel", (event) => this.handleWheel(event), { passive: false });
    this.window.addEventListener("keydown", (event) => this.handleKeyDown(event));
    this.window.addEventListener("pointerdown", (event) => this.handlePointerDown(event));
    this.window.addEventListener("pointermove", (event) => this.handlePointerMove(event));
    for (const eventName of ["pointerup", "pointercancel", "pointerleave"]) this.window.addEventListener(eventName, (event) => this.handlePointerEnd(event));
    // A canvas inside a closed <details> has no size yet.
    const resizeObserver = new ResizeObserver(() => {
      if (!this.window.clientWidth) return;
      resizeObserver.disconnect();
      if (!this.hasTransform) this.fit({ animate: false });
    });
    resizeObserver.observe(this.window);
  }

  // Set the translation and the scale, with a CSS transition if `animate` is true.
  setTransform(x, y, scale = this.scale, animate = false) {
    Object.assign(this, { x, y, scale, hasTransform: true });
    this.picture.classList.toggle("animating", animate);
    this.picture.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }

  // Set the viewport's minimum height to the SVG's height at `scale`, up to 90% of the browser window.
  reserveHeight(scale) {
    this.window.parentElement.style.minHeight = `min(90vh, ${Math.ceil(this.picture.offsetHeight * scale) + 2 * MARGIN}px)`;
  }

  // Scale the SVG to fit the viewport, but not below `minScale`. Horizontal overflow is clipped on the right.
  fit({ minScale = MIN_SCALE, animate = true } = {}) {
    const { clientWidth: width, clientHeight: height } = this.window;
    const { offsetWidth: svgWidth, offsetHeight: svgHeight } = this.picture;
    const scale = Math.max(minScale, Math.min(1, (width - 2 * MARGIN) / svgWidth, (height - 2 * MARGIN) / svgHeight));
    this.setTransform(Math.max(MARGIN, (width - svgWidth * scale) / 2), (height - svgHeight * scale) / 2, scale, animate);
  }

  // Multiply the scale by `factor`, keeping the viewport point (`x`, `y`) fixed.
  zoom(factor, x = this.window.clientWidth / 2, y = this.window.clientHeight / 2, animate = true) {
    const scale = Math.min(MAX_SCALE, Math.max(MIN_SCALE, this.scale * factor));
    const scaleRatio = scale / this.scale;
    this.setTransform(x - (x - this.x) * scaleRatio, y - (y - this.y) * scaleRatio, scale, animate);
  }

  // Return the rectangle of `element` relative to the viewport, as it will be when any transition ends.
  getElementBounds(element) {
    const [svgRect, elementRect] = [this.picture.getBoundingClientRect(), element.getBoundingClientRect()];
    const ratio = (this.scale * this.picture.offsetWidth) / svgRect.width;
    const [x, y] = [this.x + (elementRect.x - svgRect.x) * ratio, this.y + (elementRect.y - svgRect.y) * ratio];
    return new DOMRect(x, y, elementRect.width * ratio, elementRect.height * ratio);
  }

  // Pan by the minimum distance that shows each of `elements`. If they do not all fit, later ones take precedence.
  reveal(elements, animate = true) {
    const computeOffset = (start, end, viewportLength) => Math.max(MARGIN - start, Math.min(0, viewportLength - MARGIN - end));
    let [dx, dy] = [0, 0];
    for (const box of elements.map((element) => this.getElementBounds(element))) {
      dx += computeOffset(box.left + dx, box.right + dx, this.window.clientWidth);
      dy += computeOffset(box.top + dy, box.bottom + dy, this.window.clientHeight);
    }
    this.setTransform(this.x + dx, this.y + dy, this.scale, animate);
  }

  zoomAt(factor, clientX, clientY) {
    const { x, y } = this.window.getBoundingClientRect();
    this.zoom(factor, clientX - x, clientY - y, false);
  }

  handleWheel(event) {
    // Until the viewport has focus, the wheel scrolls the page.
    if (!event.ctrlKey && !this.window.matches(":focus-within")) return;
    event.preventDefault();
    const pixels = event.deltaMode ? 30 * event.deltaY : event.deltaY;
    // Browsers report a touchpad pinch as wheel events with a small delta and `ctrlKey`.
    this.zoomAt(Math.exp(-pixels * (event.ctrlKey && Math.abs(pixels) < 40 ? 0.01 : 0.0015)), event.clientX, event.clientY);
  }

  handleKeyDown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
    if (step && event.target === this.window) this.setTransform(this.x + step[0], this.y + step[1], this.scale, true);
    else if (["+", "=", "-"].includes(event.key)) this.zoom(event.key === "-" ? 0.77 : 1.3);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  handlePointerDown(event) {
    if (event.button === 0) this.pointers.set(event.pointerId, event);
  }

  handlePointerMove(event) {
    const previousEvent = this.pointers.get(event.pointerId);
    if (!previousEvent) return;
    const [dx, dy] = [event.clientX - previousEvent.clientX, event.clientY - previousEvent.clientY];
    // A movement of under 5 pixels is part of a click, and does not start a drag.
    if (!this.window.classList.contains("dragging") && Math.hypot(dx, dy) < 5) return;
    this.window.classList.add("dragging");
    this.window.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, event);
    const otherPointer = [...this.pointers.values()].find(({ pointerId }) => pointerId !== event.pointerId);
    if (!otherPointer) return this.setTransform(this.x + dx, this.y + dy);
    const computeDistance = (pointer) => Math.hypot(pointer.clientX - otherPointer.clientX, pointer.clientY - otherPointer.clientY) || 1;
    this.zoomAt(computeDistance(event) / computeDistance(previousEvent), otherPointer.clientX, otherPointer.clientY);
  }

  handlePointerEnd(event) {
    this.pointers.delete(event.pointerId);
    if (!this.pointers.size) this.window.classList.remove("dragging");
  }
}

// Return the `Canvas` of a [data-canvas] `element`, creating it on first use.
export function getCanvas(element) {
  return (element.canvas ??= new Canvas(element));
}

function initializeCanvases() {
  document.querySelectorAll("[data-canvas]").forEach(getCanvas);
}

initializeCanvases();
document.addEventListener("htmx:afterSettle", initializeCanvases);
