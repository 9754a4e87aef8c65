// The line view: queries on the left, keys on the right. With a token chosen, only its lines are drawn.

// Fainter lines could not be seen, and more would make a long sentence slow.
const faintestLine = 0.02;
const mostLines = 1000;

function strongestLinks(map, isWanted) {
  const links = [];
  for (let row = 0; row < map.rows; row++) {
    for (let column = 0; column < map.columns; column++) {
      const value = map.at(row, column);
      const share = Math.abs(value) / map.top;
      if (isFinite(share) && share >= faintestLine && isWanted(row, column)) links.push({ ends: [row, column], value, share });
    }
  }
  return links.sort((a, b) => b.share - a.share).slice(0, mostLines);
}

function lineView(holder, stack, fit) {
  const axes = [stack.queries, stack.keys];
  const count = Math.max(...axes.map((axis) => axis.labels.length));
  const cell = clamp(Math.floor((holder.clientHeight - 4) / count), fit ? 9 : 18, 26);
  const width = clamp(holder.clientWidth - 240, 100, 340);
  const sides = axes.map((axis) => labelsOf(axis, "rows"));
  const canvas = element("canvas");
  const density = Math.min(devicePixelRatio, 16000 / (cell * count));
  [canvas.width, canvas.height] = [width * density, cell * count * density];
  canvas.style.cssText = `width: ${width}px; height: ${cell * count}px`;
  holder.style.cssText = `--cell: ${cell}px`;
  holder.replaceChildren(element("div", "lines", sides[0], canvas, sides[1]));

  let [map, side, index, chosen, words] = [null, 0, 0, false, ""];
  function draw() {
    const links = strongestLinks(map, (row, column) => !chosen || (side === 0 ? row : column) === index);
    const context = canvas.getContext("2d");
    context.setTransform(density, 0, 0, density, 0, 0);
    context.clearRect(0, 0, width, cell * count);
    const [positive, negative] = ["--line", "--mark"].map((name) => getComputedStyle(holder).getPropertyValue(name));
    for (const label of holder.querySelectorAll(".labels > [style]")) label.removeAttribute("style");
    for (const { ends, value, share } of links) {
      context.strokeStyle = value < 0 ? negative : positive;
      context.globalAlpha = Math.min(1, share);
      context.lineWidth = 1 + 2 * share;
      context.beginPath();
      context.moveTo(0, (ends[0] + 0.5) * cell);
      context.lineTo(width, (ends[1] + 0.5) * cell);
      context.stroke();
      if (chosen) sides[1 - side].children[ends[1 - side]].style.setProperty("--share", share);
    }
    sides.forEach((labels, which) => markCurrent(labels, chosen && which === side ? index : -1));
    const named = ({ ends, value }) => `${isolated(axes[1 - side].labels[ends[1 - side]])} ${value.toFixed(3)}`;
    words = `${isolated(axes[side].labels[index])} ${"→←"[side]} ${links.slice(0, 3).map(named).join(", ") || "nothing"}`;
  }
  function visit(toSide, toIndex) {
    const before = [chosen, side, index].join();
    side = clamp(toSide, 0, 1);
    index = clamp(toIndex, 0, axes[side].labels.length - 1);
    chosen = true;
    if (before !== [chosen, side, index].join()) draw();
    return words;
  }
  return {
    axes: `Left: ${stack.queries.meaning}. Right: ${stack.keys.meaning}. A stronger line is more ${stack.measure}.`,
    hasScale: false,
    show(next) {
      map = next;
      draw();
    },
    point(event) {
      const which = sides.findIndex((labels) => labels.contains(event.target));
      return which < 0 ? "" : visit(which, Math.floor((event.clientY - canvas.getBoundingClientRect().top) / cell));
    },
    move(down, right) {
      visit(side + right, index + down);
      sides[side].children[index].scrollIntoView({ block: "nearest" });
      return words;
    },
    leave() {
      if (!chosen) return;
      chosen = false;
      draw();
    },
  };
}
