// The graph of a circuit, if the page has one. It takes the overview's place, and a head in it opens that head's map.

const circuitHeads = [...document.querySelectorAll("#graph .head")];

function markCircuit(name) {
  for (const node of circuitHeads) node.setAttribute("aria-pressed", node.id === name);
}

function setUpCircuit() {
  byId("panel").hidden = byId("circuit").hidden = !byId("graph");
  if (!byId("graph")) return;
  const showPanel = () => {
    byId("circuit").hidden = checked("panel") !== "circuit";
    byId("all").hidden = checked("panel") === "circuit";
  };
  showPanel();
  byId("panel").onchange = () => (showPanel(), show());
  for (const node of circuitHeads) {
    const [kind, layer, head] = node.id.split(":");
    node.setAttribute("role", "button");
    node.setAttribute("tabindex", 0);
    node.onclick = () => {
      document.querySelector(`input[name=kind][value=${kind}]`).checked = true;
      picks[kind] = [Number(layer), Number(head)];
      loadKind();
      show();
    };
    node.onkeydown = (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), node.onclick());
  }
}
