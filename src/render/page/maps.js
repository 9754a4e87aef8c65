// Painting maps and their labels.

const byId = (id) => document.getElementById(id);
const embedded = (role) => [...document.querySelectorAll(`script.${role}`)];
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const palette = JSON.parse(embedded("palette")[0].textContent);
const isDark = () => document.documentElement.classList.contains("dark");
// A share runs from -1 to 1, and a masked cell's is -Infinity.
function colourOf(share, dark = isDark()) {
  if (share === -Infinity) return dark ? [59, 59, 59] : [212, 212, 212];
  return palette[dark ? "dark" : "light"][255 + Math.round(255 * clamp(share, -1, 1))];
}

// A string among the children becomes a text node, so users' text is never read as markup.
function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// One pixel for each square of `side` cells, which shows the largest of them.
function paint(canvas, map, top, side = 1) {
  const width = (canvas.width = Math.ceil(map.columns / side));
  const height = (canvas.height = Math.ceil(map.rows / side));
  if (width === 0 || height === 0) return;
  const levels = new Float32Array(width * height).fill(-Infinity);
  for (let row = 0; row < map.rows; row++) {
    for (let column = 0; column < map.columns; column++) {
      const pixel = Math.floor(row / side) * width + Math.floor(column / side);
      levels[pixel] = Math.max(levels[pixel], map.values[row * map.columns + column] / top);
    }
  }
  const dark = isDark();
  const image = new ImageData(width, height);
  image.data.fill(255);
  levels.forEach((level, pixel) => image.data.set(colourOf(level, dark), 4 * pixel));
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function labelsOf(axis, className) {
  const labels = axis.labels.map((text, i) => element("div", axis.special[i] ? "special" : "", element("bdi", "", text)));
  return element("div", `labels ${className}`, ...labels);
}

function markCurrent(labels, index) {
  labels.querySelector(".current")?.classList.remove("current");
  labels.children[index]?.classList.add("current");
}

// Isolates keep a right-to-left token from swapping places with its neighbours.
const isolated = (text) => `\u2068${text}\u2069`;
