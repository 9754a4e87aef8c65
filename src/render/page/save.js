// The map in view as an SVG file. It is built as elements, so users' text stays text.

function figureOf(stack, map, title, asLines) {
  const make = (tag, attributes, ...children) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  };
  const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
  const label = (x, y, text, more = {}) => make("text", { transform: `translate(${x} ${y})`, ...more }, isolated(text));
  const shade = (share) => `rgb(${colourOf(share)})`;
  const [cell, span, left] = [20, 180, 24 + longestLabel(stack.queries)];
  const top = asLines ? 44 : 50 + 0.82 * longestLabel(stack.keys);
  const middle = (row) => top + (row + 0.5) * cell;
  const bottom = top + cell * Math.max(map.rows, asLines ? map.columns : 0);
  const body = make("g", {}, label(12, 24, title, { "font-weight": "bold" }));
  stack.queries.labels.forEach((text, row) => body.append(label(left - 6, middle(row) + 4, text, { "text-anchor": "end" })));
  if (asLines) {
    for (const { ends, value, share } of strongestLinks(map, () => true)) {
      const d = `M${left} ${middle(ends[0])}L${left + span} ${middle(ends[1])}`;
      body.append(make("path", { d, stroke: colour(value < 0 ? "mark" : "line"), "stroke-opacity": share, "stroke-width": 1 + 2 * share }));
    }
    stack.keys.labels.forEach((text, key) => body.append(label(left + span + 6, middle(key) + 4, text)));
  } else {
    const box = (x, y, width, height, share) => body.append(make("rect", { x, y, width, height, fill: shade(share), "shape-rendering": "crispEdges" }));
    box(left, top, cell * map.columns, cell * map.rows, 0);
    map.values.forEach((value, i) => {
      if (Math.abs(value) >= map.top / 255) box(left + cell * (i % map.columns), top + cell * Math.floor(i / map.columns), cell, cell, value / map.top);
    });
    stack.keys.labels.forEach((text, key) => {
      body.append(label(0, 0, text, { transform: `translate(${left + (key + 0.7) * cell} ${top - 5}) rotate(-55)` }));
    });
    scaleSteps(50).forEach((share, step) => box(left + 2 * step, bottom + 12, 2, 10, share));
    body.append(label(left - 6, bottom + 22, isGradient ? -map.top : 0, { "text-anchor": "end" }), label(left + 106, bottom + 22, `${map.top}\u2003${stack.measure}`));
  }
  const right = left + (asLines ? span : cell * map.columns) + longestLabel(stack.keys) + 20;
  const size = { width: Math.ceil(Math.max(right, 24 + 9 * title.length, left + 160 + 8 * stack.measure.length)), height: Math.ceil(bottom + 36) };
  const style = { "font-family": "Helvetica, Arial, sans-serif", "font-size": 13, fill: colour("ink") };
  return new XMLSerializer().serializeToString(make("svg", { ...size, ...style }, make("rect", { ...size, fill: colour("paper") }), body));
}

function download(name, svg) {
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
