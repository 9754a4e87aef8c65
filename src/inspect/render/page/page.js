// The controls, the overview, and what ties them to the two views.

const sentences = embedded("sentence").map((data) => JSON.parse(data.textContent));
const checked = (name) => document.querySelector(`input[name=${name}]:checked`).value;
// The layer and head that the reader chose for each kind, which hold from one sentence to the next.
const picks = {};
let [stacks, stack, view] = [[], null, null];

const pick = () => picks[stack.kind] ?? stack.start;
const headCount = () => stack.layers[0].heads.length;
const isEmpty = () => stack.queries.labels.length === 0 || stack.keys.labels.length === 0;
const nameOf = (layer, head) => `layer ${layer}, ${head < headCount() ? `head ${head}` : stack.allHeads}`;

function showSentence() {
  const index = byId("sentence").selectedIndex;
  byId("source").textContent = sentences[index].source;
  byId("target").textContent = sentences[index].target;
  byId("target").hidden = byId("target").previousElementSibling.hidden = sentences[index].target === null;
  stacks = JSON.parse(embedded("stacks")[index].textContent);
  const inputs = [...byId("kind").elements];
  for (const input of inputs) input.parentElement.hidden = !stacks.some(({ kind }) => kind === input.value);
  if (!inputs.some((input) => input.checked)) inputs.findLast((input) => !input.parentElement.hidden).checked = true;
  showKind();
}

function showKind() {
  stack = stacks.find(({ kind }) => kind === checked("kind"));
  showOverview();
  showView();
}

function showOverview() {
  const columns = [...Array(headCount() + 1).keys()];
  const size = clamp(Math.floor((innerWidth * 0.42 - 60) / columns.length) - 7, 32, 80);
  const side = Math.ceil(Math.max(stack.queries.labels.length, stack.keys.labels.length, 1) / size);
  const cells = ["", ...columns.map((head) => (head < headCount() ? `H${head}` : "all"))];
  const grid = cells.map((text) => element("span", "", text));
  stack.layers.forEach((_, layer) => {
    grid.push(element("span", "", `L${layer}`));
    for (const head of columns) {
      const [canvas, map] = [element("canvas"), mapOf(stack, layer, head)];
      paint(canvas, map, map.largest || 1, side);
      const button = element("button", "", canvas);
      button.title = nameOf(layer, head);
      button.onclick = () => choose(layer, head);
      grid.push(button);
    }
  });
  byId("overview").style.cssText = `--thumb: ${size}px; grid-template-columns: repeat(${cells.length}, auto)`;
  byId("overview").replaceChildren(...grid);
}

function showView() {
  byId("one").style.setProperty("--above", `${byId("one").offsetTop}px`);
  view = (checked("view") === "map" ? heatMap : lineView)(byId("detail"), stack, byId("fit").checked);
  byId("axes").textContent = isEmpty() ? "Every token is hidden." : view.axes;
  byId("legend").hidden = !view.hasScale;
  paint(byId("scale"), { rows: 1, columns: 256, values: [...palette.keys()] }, 255);
  showMap();
}

function showMap() {
  const [layer, head] = pick();
  const map = mapOf(stack, layer, head);
  byId("title").textContent = `${stack.title}, ${nameOf(layer, head)}`;
  byId("top").textContent = `${map.top}\u2003${stack.measure}`;
  byId("overview").querySelectorAll("button").forEach((button, i) => {
    const isPicked = i === layer * (headCount() + 1) + head;
    button.setAttribute("aria-pressed", isPicked);
    button.tabIndex = isPicked ? 0 : -1;
  });
  view.show(map);
  leave();
}

function choose(layer, head) {
  picks[stack.kind] = [clamp(layer, 0, stack.layers.length - 1), clamp(head, 0, headCount())];
  showMap();
  byId("overview").querySelector("[aria-pressed=true]").focus();
}

function leave() {
  view.leave();
  byId("readout").textContent = "";
  byId("tip").hidden = true;
}

function point(event) {
  const words = isEmpty() ? "" : view.point(event);
  if (!words) return leave();
  const tip = byId("tip");
  tip.textContent = byId("readout").textContent = words;
  tip.hidden = false;
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${Math.min(event.clientY + 18, innerHeight - 36)}px`;
}

function move(down, right) {
  if (!isEmpty()) byId("readout").textContent = view.move(down, right);
}

function onArrows(target, act) {
  const steps = {
    ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
    PageUp: [-10, 0], PageDown: [10, 0], Home: [0, -Infinity], End: [0, Infinity],
  };
  target.addEventListener("keydown", (event) => {
    if (!(event.key in steps) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    act(...steps[event.key]);
  });
}

function setDark(dark) {
  document.documentElement.classList.toggle("dark", (byId("dark").checked = dark));
  if (stack) showKind();
}

const system = matchMedia("(prefers-color-scheme: dark)");
setDark(system.matches);
system.onchange = () => setDark(system.matches);
byId("dark").onchange = () => setDark(byId("dark").checked);
sentences.forEach(({ source }, i) => byId("sentence").add(new Option(`${i + 1}. ${[...source].slice(0, 60).join("")}`)));
byId("sentence").hidden = sentences.length < 2;
byId("sentence").onchange = showSentence;
byId("kind").onchange = showKind;
byId("view").onchange = byId("fit").onchange = onresize = showView;
byId("detail").onpointermove = byId("detail").onpointerdown = point;
byId("detail").onmouseleave = byId("detail").onblur = leave;
byId("detail").onfocus = () => byId("detail").matches(":focus-visible") && move(0, 0);
onArrows(byId("detail"), move);
onArrows(byId("overview"), (down, right) => choose(pick()[0] + down, pick()[1] + right));
showSentence();
