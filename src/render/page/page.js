// The controls, the overview, and what ties them to the two views.

const sentences = embedded("sentence").map((data) => JSON.parse(data.textContent));
const defaults = JSON.parse(embedded("switches")[0].textContent);
const [radios, boxes] = [["kind", "view", "weights"], ["words", "special", "fit", "dark"]];
const checked = (name) => document.querySelector(`input[name=${name}]:checked`).value;
// The layer and head that the reader chose for each kind, which hold from one sentence to the next.
const picks = {};
// `link` is the ranges of tokens that the search goes from and to. Either may be missing.
let [stacks, stack, view, link] = [[], null, null, []];

const pick = () => picks[stack.kind] ?? stack.data.start;
const layerCount = () => stack.data.layers.length;
const headCount = () => stack.data.layers[0].heads.length;
const isEmpty = () => stack.queries.labels.length === 0 || stack.keys.labels.length === 0;
const isGradient = defaults.weights === "gradient";
const scaleSteps = (count) => Array.from({ length: count }, (_, i) => (isGradient ? (2 * i) / (count - 1) - 1 : i / (count - 1)));
const allHeads = () => (stack.weights === "norm" ? "heads together" : "mean of heads");
const nameOf = (layer, head) => `layer ${layer}, ${head < headCount() ? `head ${head}` : allHeads()}`;

function showRow(id, isShown) {
  byId(id).hidden = byId(id).previousElementSibling.hidden = !isShown;
}

function showPredictions(predictions) {
  showRow("predictions", predictions.length > 0);
  const candidate = ([text, probability]) => {
    const bar = element("span", "candidate", element("bdi", "", text), ` ${(100 * probability).toFixed(1)}%`);
    bar.style.setProperty("--share", `${100 * probability}%`);
    return bar;
  };
  byId("predictions").replaceChildren(...predictions.flatMap(({ title, top }) => [element("span", "", title), ...top.map(candidate)]));
}

function loadSentence() {
  const index = byId("sentence").selectedIndex;
  const { source, target, predictions } = sentences[index];
  byId("source-name").textContent = target === null ? "Text" : "Source";
  byId("source").textContent = source;
  byId("target").textContent = target;
  showRow("target", target !== null);
  showPredictions(predictions);
  stacks = JSON.parse(embedded("stacks")[index].textContent);
  const inputs = [...byId("kind").elements];
  for (const input of inputs) input.parentElement.hidden = !stacks.some(({ kind }) => kind === input.value);
  const opening = stacks.find((data) => data.link) ?? stacks.at(-1);
  if (!inputs.some((input) => input.checked && !input.parentElement.hidden)) inputs.find(({ value }) => value === opening.kind).checked = true;
  byId("kind").hidden = stacks.length < 2;
  loadKind();
}

function loadKind() {
  link = [...(stacks.find(({ kind }) => kind === checked("kind")).link ?? [])];
}

function show() {
  document.documentElement.classList.toggle("dark", byId("dark").checked);
  const data = stacks.find(({ kind }) => kind === checked("kind"));
  const [state, weights] = [byId("words").checked + 2 * !byId("special").checked, checked("weights")];
  const meaning = (text) => (byId("words").checked ? text.replace("token", "word") : text);
  stack = {
    data,
    weights,
    kind: data.kind,
    marks: data.marks[state],
    measure: { raw: data.measure, norm: "weight × norm", rollout: "rollout" }[weights],
    queries: { ...data.queries[state], meaning: meaning(data.rows) },
    keys: { ...data.keys[state], meaning: meaning(data.columns) },
  };
  const ends = [stack.queries, stack.keys].map(({ labels, ranges }, side) => {
    const touched = [...ranges.keys()].filter((i) => link[side] && ranges[i][0] < link[side][1] && ranges[i][1] > link[side][0]);
    const select = byId(["from", "to"][side]);
    select.replaceChildren(new Option("any", ""), ...labels.map((text, i) => new Option(`${isolated(text)} (${i})`, i)));
    select.value = touched[0] ?? "";
    return touched;
  });
  if (ends.every((touched) => touched.length > 0)) stack.link = ends;
  if (!isGradient) showOverview();
  showView();
}

function showOverview() {
  const columns = [...Array(headCount() + 1).keys()];
  const room = [((innerWidth > 800 ? 0.46 : 0.9) * innerWidth - 60) / columns.length, (byId("overview").clientHeight - 26) / layerCount()];
  const size = clamp(Math.floor(Math.min(...room)) - 5, 20, 80);
  const side = Math.ceil(Math.max(stack.queries.labels.length, stack.keys.labels.length, 1) / size);
  const cells = ["", ...columns.map((head) => (head < headCount() ? `H${head}` : "all"))];
  const grid = cells.map((text) => element("span", "", text));
  const ranking = [];
  for (let layer = 0; layer < layerCount(); layer++) {
    grid.push(element("span", "", `L${layer}`));
    for (const head of columns) {
      const [canvas, map] = [element("canvas"), mapOf(stack, layer, head)];
      paint(canvas, map, map.largest || 1, side);
      const button = element("button", "", canvas);
      button.title = nameOf(layer, head);
      button.onclick = () => choose(layer, head);
      grid.push(button);
      if (stack.link) ranking.push({ layer, head, button, weight: linkWeight(map, stack.link) });
    }
  }
  byId("overview").style.cssText = `--thumb: ${size}px; grid-template-columns: repeat(${cells.length}, auto)`;
  byId("overview").replaceChildren(...grid);
  showRanking(ranking.sort((a, b) => b.weight - a.weight));
}

function showRanking(ranking) {
  for (const { button, weight } of ranking) button.style.setProperty("--share", weight / (ranking[0].weight || 1));
  stack.best = ranking.filter(({ head, weight }) => head < headCount() && weight > 0).slice(0, 4);
  const buttons = stack.best.map(({ layer, head, weight }) => {
    const button = element("button", "", `L${layer} H${head}: ${weight.toFixed(2)}`);
    button.onclick = () => choose(layer, head);
    return button;
  });
  const hint = stack.link ? "No head has any weight there." : "Choose two tokens to rank the heads by their link.";
  byId("ranking").replaceChildren(...(buttons.length > 0 ? buttons : [hint]));
}

function search(side, select) {
  link[side] = [stack.queries, stack.keys][side].ranges[select.value];
  show();
  if (stack.best.length === 0) return;
  picks[stack.kind] = [stack.best[0].layer, stack.best[0].head];
  showMap();
}

function showView() {
  const draw = checked("view") === "map" ? heatMap : lineView;
  // Twice, as the words above the map decide how much room it has.
  for (let pass = 0; pass < 2; pass++) {
    view = draw(byId("detail"), stack, byId("fit").checked);
    byId("axes").textContent = isEmpty() ? "Every token is hidden." : view.axes + (stack.marks && ` In labels, ${stack.marks}.`);
    byId("legend").hidden = !view.hasScale;
  }
  paint(byId("scale"), { rows: 1, columns: 256, values: scaleSteps(256) }, 1);
  showMap();
}

function showMap() {
  const [layer, head] = pick();
  const map = mapOf(stack, layer, head);
  byId("title").textContent = isGradient ? stack.data.title : `${stack.data.title}, ${nameOf(layer, head)}`;
  byId("bottom").textContent = isGradient ? -map.top : 0;
  byId("top").textContent = `${map.top}\u2003${stack.measure}${map.values.includes(-Infinity) ? "; grey is masked" : ""}`;
  markCircuit(`${stack.kind}:${layer}:${head}`);
  byId("overview").querySelectorAll("button").forEach((button, i) => {
    const isPicked = i === layer * (headCount() + 1) + head;
    button.setAttribute("aria-pressed", isPicked);
    button.tabIndex = isPicked ? 0 : -1;
  });
  view.show(map);
  leave();
  writeAddress();
}

function writeAddress() {
  const [layer, head] = pick();
  const state = new URLSearchParams({ sentence: byId("sentence").selectedIndex, layer, head });
  for (const name of radios) state.set(name, checked(name));
  for (const name of boxes) state.set(name, Number(byId(name).checked));
  ["from", "to"].forEach((name, side) => state.set(name, link[side]?.join("-") ?? ""));
  byId("link").href = `#${state}`;
  // Browsers limit how often the address may change, and a held key can pass that.
  clearTimeout(writeAddress.timer);
  if (location.hash) writeAddress.timer = setTimeout(() => history.replaceState(null, "", `#${state}`), 200);
}

function readAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  const number = (name, most) => clamp(parseInt(state.get(name)) || 0, 0, most);
  for (const name of radios) {
    for (const input of byId(name).elements) if (input.value === (state.get(name) ?? defaults[name])) input.checked = true;
  }
  for (const name of boxes) byId(name).checked = state.has(name) ? state.get(name) === "1" : (defaults[name] ?? (name === "fit" || system.matches));
  if (isGradient) byId("weights").elements[0].checked = true;
  byId("sentence").selectedIndex = number("sentence", sentences.length - 1);
  loadSentence();
  const { kind, layers } = stacks.find((data) => data.kind === checked("kind"));
  if (state.has("layer")) picks[kind] = [number("layer", layers.length - 1), number("head", layers[0].heads.length)];
  if (state.has("from")) link = ["from", "to"].map((name) => (state.get(name) || undefined)?.split("-").map(Number));
  show();
}

function choose(layer, head) {
  picks[stack.kind] = [clamp(layer, 0, layerCount() - 1), clamp(head, 0, headCount())];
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

const system = matchMedia("(prefers-color-scheme: dark)");
system.onchange = () => {
  byId("dark").checked = system.matches;
  show();
};
sentences.forEach(({ source }, i) => byId("sentence").add(new Option(`${i + 1}. ${[...source].slice(0, 60).join("")}`)));
byId("sentence").hidden = sentences.length < 2;
byId("weights").hidden = byId("all").hidden = isGradient;
byId("sentence").onchange = () => (loadSentence(), show());
byId("kind").onchange = () => (loadKind(), show());
for (const id of ["weights", "words", "special", "dark"]) byId(id).onchange = show;
["from", "to"].forEach((id, side) => (byId(id).onchange = () => search(side, byId(id))));
byId("view").onchange = byId("fit").onchange = showView;
byId("save").onclick = () => download("attention.svg", figureOf(stack, mapOf(stack, ...pick()), byId("title").textContent, checked("view") === "lines"));
onresize = show;
onhashchange = readAddress;
byId("detail").onpointermove = byId("detail").onpointerdown = point;
byId("detail").onmouseleave = byId("detail").onblur = leave;
byId("detail").onfocus = () => byId("detail").matches(":focus-visible") && move(0, 0);
onArrows(byId("detail"), move);
onArrows(byId("overview"), (down, right) => choose(pick()[0] + down, pick()[1] + right));
setUpCircuit();
readAddress();
