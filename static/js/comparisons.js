// Keep the network graph and the node <select> in sync. The select's change event makes htmx load the node's table.
const nodeSelect = document.getElementById("node");

function highlightSelectedNode() {
  for (const node of document.querySelectorAll(".network .node")) {
    node.classList.toggle("selected", node.id === `node-${nodeSelect.value}`);
  }
}

document.querySelector(".network .canvas").addEventListener("click", ({ target }) => {
  const node = target.closest(".node");
  if (!node) return;
  nodeSelect.value = node.id.replace("node-", "");
  nodeSelect.dispatchEvent(new Event("change"));
  nodeSelect.scrollIntoView({ block: "nearest" });
});
nodeSelect.addEventListener("change", highlightSelectedNode);
highlightSelectedNode();
