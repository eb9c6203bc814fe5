// The tree explorer. It sends each user action to the server, which lays out the tree, and preserves the viewport.
// `state` is the result of ExplorerState.to_client_state.
import { getCanvas, MIN_READABLE_SCALE } from "./canvas.js";

const explorer = document.getElementById("explorer");
const getElement = (name) => explorer.querySelector(`[data-${name}]`);
const canvas = getCanvas(getElement("canvas"));
let state = JSON.parse(document.getElementById("explorer-state").textContent);
let latestRequest;

const getNodeElement = (node) => document.getElementById(`node-${node}`);
const getNodeIndex = (element) => Number(element.id.slice("node-".length));
const getChildren = (node) => Object.keys(state.nodes).filter((other) => state.nodes[other].parent === node).map(Number);
const getSelectedNodeId = () => state.nodes[state.chosen].link;
const getColourParameter = () => (getElement("colour").value ? { colour: getElement("colour").value } : {});
const getCentreY = (node) => {
  const { y, height } = getNodeElement(node).querySelector("path").getBBox();
  return y + height / 2;
};

function createSvgElement(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

function addToggleHandle(element) {
  const { x, y, width, height } = element.querySelector("path").getBBox();
  const isExpanded = element.matches(".open");
  const handle = createSvgElement("g", { class: "handle", transform: `translate(${x + width} ${y + height / 2})`, "data-action": isExpanded ? "collapse" : "expand" });
  handle.append(createSvgElement("circle", { r: 8 }), createSvgElement("path", { d: isExpanded ? "M-4 0h8" : "M-4 0h8M0-4v8" }));
  element.append(handle);
}

// Add ARIA roles, tab indices and toggle handles to the SVG, and write the state to the URL and the download links.
function decorateTree() {
  const svg = canvas.picture.querySelector("svg");
  svg.setAttribute("role", "tree");
  svg.ariaLabel = explorer.dataset.name;
  for (const [node, { name, level }] of Object.entries(state.nodes)) {
    const element = getNodeElement(node);
    const isSelected = Number(node) === state.chosen;
    element.setAttribute("role", "treeitem");
    element.classList.toggle("chosen", isSelected);
    // The accessible name is the visible text, which speech input relies on. The description has it untruncated.
    Object.assign(element, { ariaDescription: name, ariaLevel: level, ariaSelected: isSelected, tabIndex: isSelected ? 0 : -1 });
    if (element.matches(".leaf")) continue;
    element.ariaExpanded = !element.matches(".closed");
    addToggleHandle(element);
  }
  const query = new URLSearchParams({ node: getSelectedNodeId(), ...getColourParameter(), open: state.open });
  history.replaceState(null, "", `?${query}`);
  for (const link of explorer.querySelectorAll("[data-download]")) link.search = `${query}&${link.dataset.download}`;
}

function revealSelectedNode(animate) {
  const { parent } = state.nodes[state.chosen];
  canvas.reveal([...(parent < 0 ? [] : [parent]), ...getChildren(state.chosen), state.chosen].map(getNodeElement), animate);
}

function centreSelectedNode(animate) {
  const { y, height } = canvas.getElementBounds(getNodeElement(state.chosen));
  canvas.setTransform(canvas.x, canvas.y + (canvas.window.clientHeight - height) / 2 - y, canvas.scale, animate);
}

function fitTree() {
  if (state.chosen === 0) canvas.reserveHeight(MIN_READABLE_SCALE);
  canvas.fit({ minScale: MIN_READABLE_SCALE, animate: false });
  if (canvas.y < 0) centreSelectedNode(false);
  revealSelectedNode(false);
}

// Render `newState`, keeping the selected node, or its nearest previously visible ancestor, at the same position.
function renderState(newState) {
  let anchor = newState.chosen;
  while (!getNodeElement(anchor)) anchor = newState.nodes[anchor].parent;
  const boundsBefore = canvas.getElementBounds(getNodeElement(anchor).querySelector("path"));
  const focusedElement = document.activeElement;
  const hadFocus = [canvas.picture, getElement("crumbs"), getElement("panel")].some((area) => area.contains(focusedElement));
  state = newState;
  canvas.picture.innerHTML = newState.svg;
  getElement("crumbs").innerHTML = newState.crumbs;
  getElement("panel").innerHTML = newState.panel;
  window.htmx.process(getElement("panel"));
  decorateTree();
  const boundsAfter = canvas.getElementBounds(getNodeElement(anchor).querySelector("path"));
  canvas.setTransform(canvas.x + boundsBefore.x - boundsAfter.x, canvas.y + boundsBefore.y - boundsAfter.y);
  if (anchor !== state.chosen) centreSelectedNode(true);
  revealSelectedNode(true);
  canvas.window.scrollIntoView({ block: "nearest" });
  if (hadFocus) getNodeElement(state.chosen).focus({ preventScroll: true });
}

// Fetch and render the current state with `query` applied. Responses to superseded requests are discarded.
async function navigate(query, { resetExpansion = false } = {}) {
  const parameters = new URLSearchParams({ node: getSelectedNodeId(), ...getColourParameter(), ...(resetExpansion ? {} : { open: state.open }), ...query });
  const request = (latestRequest = fetch(`${explorer.dataset.scene}?${parameters}`));
  const errorNotice = document.getElementById("request-failed");
  explorer.ariaBusy = "true";
  try {
    const response = await request;
    // A redirect means that the session has expired. Reloading goes to the sign-in page and then back here.
    if (response.redirected) return location.reload();
    const newState = await response.json();
    if (request !== latestRequest) return;
    renderState(newState);
    if (resetExpansion) fitTree();
    errorNotice.hidden = true;
  } catch {
    errorNotice.hidden = false;
  } finally {
    if (request === latestRequest) explorer.ariaBusy = null;
  }
}

// Select the node. Without an explicit `action`, a collapsed node expands and an already selected node collapses.
function activateNode(element, action) {
  const node = getNodeIndex(element);
  action ??= element.matches(".closed") ? "expand" : node === state.chosen ? "collapse" : "";
  navigate({ node: state.nodes[node].link, action });
}

// Return the node to which the navigation `key` moves from `node`. The result is not in `state.nodes` if there is none.
function findAdjacentNode(node, key) {
  const sortByY = (nodes) => nodes.sort((first, second) => getCentreY(first) - getCentreY(second));
  const column = sortByY(Object.keys(state.nodes).map(Number).filter((other) => state.nodes[other].level === state.nodes[node].level));
  const index = column.indexOf(node);
  return { ArrowLeft: state.nodes[node].parent, ArrowRight: sortByY(getChildren(node))[0], ArrowUp: column[index - 1], ArrowDown: column[index + 1], Home: 0 }[key];
}

canvas.picture.addEventListener("keydown", (event) => {
  const element = event.target.closest(".node");
  if (!element || event.altKey || event.ctrlKey || event.metaKey) return;
  if (!/^(Arrow\w+|Home|Enter| )$/.test(event.key)) return;
  event.preventDefault();
  if (["Enter", " "].includes(event.key) || (event.key === "ArrowRight" && element.matches(".closed"))) return activateNode(element);
  const nextNode = findAdjacentNode(getNodeIndex(element), event.key);
  if (!(nextNode in state.nodes)) return;
  getNodeElement(nextNode).focus({ preventScroll: true });
  navigate({ node: state.nodes[nextNode].link });
});

async function copyLink(link) {
  await navigator.clipboard.writeText(link.href);
  link.textContent = link.dataset.copy;
}

explorer.addEventListener("click", (event) => {
  const [element, action, link, copyButton] = [".node", "[data-action]", "[data-node]", "[data-copy]"].map((selector) => event.target.closest(selector));
  if (event.ctrlKey || event.metaKey) return;
  if (element) activateNode(element, action?.dataset.action);
  else if (action) navigate({ action: action.dataset.action });
  else if (link) navigate({ node: link.dataset.node });
  else if (event.target.closest("[data-reset]")) navigate({ node: 0 }, { resetExpansion: true });
  // Without the Clipboard API, as on plain HTTP, the browser follows the link, so the user can copy the URL.
  else if (copyButton && navigator.clipboard) copyLink(copyButton);
  else return;
  event.preventDefault();
});

getElement("colour").addEventListener("change", () => navigate({}));

decorateTree();
fitTree();
