// The heat map. Like the line view, it has show(map), point(event), move(down, right) and leave(); the middle two
// return the words that describe the spot.

function longestLabel(axis) {
  const context = element("canvas").getContext("2d");
  context.font = `600 14px ${getComputedStyle(document.body).fontFamily}`;
  return Math.max(0, ...axis.labels.map((text) => context.measureText(text).width));
}

function heatMap(holder, stack, fit) {
  const [rowCount, columnCount] = [stack.queries.labels.length, stack.keys.labels.length];
  const side = longestLabel(stack.queries) + 14;
  const head = longestLabel(stack.keys) * 0.82 + 14;
  const height = holder.clientHeight - 8;
  const width = holder.clientWidth - 4;
  const fitting = Math.min((width - side - head * 0.6) / columnCount, (height - head) / rowCount);
  // Too small for labels, it fills the window with cells alone; pointing still names them.
  const bare = fit && fitting < 9;
  const cell = bare ? Math.min(width / columnCount, height / rowCount) : clamp(Math.floor(fitting), fit ? 9 : 16, 40);

  const [rows, columns] = [labelsOf(stack.queries, "rows"), labelsOf(stack.keys, "columns")];
  const [canvas, cursor] = [element("canvas"), element("div", "cursor")];
  canvas.style.cssText = `width: ${cell * columnCount}px; height: ${cell * rowCount}px`;
  cursor.hidden = true;
  holder.style.cssText = `--cell: ${cell}px; --head: ${head}px; --side: ${side}px`;
  const plot = element("div", "plot", canvas, cursor);
  if (stack.link) {
    const [down, across] = stack.link;
    plot.append(element("div", "link"));
    plot.lastChild.style.cssText = `top: ${down[0] * cell}px; left: ${across[0] * cell}px; height: ${down.length * cell}px; width: ${across.length * cell}px`;
  }
  holder.replaceChildren(element("div", bare ? "map bare" : "map", element("div", "corner"), columns, rows, plot));

  let [map, row, column] = [null, 0, 0];
  function visit(toRow, toColumn) {
    [row, column] = [clamp(toRow, 0, rowCount - 1), clamp(toColumn, 0, columnCount - 1)];
    cursor.hidden = false;
    cursor.style.cssText = `top: ${row * cell}px; left: ${column * cell}px`;
    markCurrent(rows, row);
    markCurrent(columns, column);
    const pair = [stack.queries.labels[row], stack.keys.labels[column]].map(isolated).join(" → ");
    return `${pair}: ${isFinite(map.at(row, column)) ? map.at(row, column).toFixed(3) : "masked"}`;
  }
  return {
    axes: `Rows: ${stack.queries.meaning}. Columns: ${stack.keys.meaning}.`,
    hasScale: true,
    show(next) {
      map = next;
      paint(canvas, map, map.top);
    },
    point(event) {
      if (event.target !== canvas) return "";
      const box = canvas.getBoundingClientRect();
      return visit(Math.floor((event.clientY - box.top) / cell), Math.floor((event.clientX - box.left) / cell));
    },
    move(down, right) {
      const words = visit(row + down, column + right);
      cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
      return words;
    },
    leave() {
      cursor.hidden = true;
      for (const labels of [rows, columns]) markCurrent(labels, -1);
    },
  };
}
