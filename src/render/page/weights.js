// From the embedded raw weights to the maps that the switches ask for, as analysis/view.cpp does for other formats.
// A matrix is a list of rows.

// Three letters hold 18 bits of a value's root, counted from "?", with "!" for the backslash.
function unpack(packed, columns) {
  const bits = (at) => (packed.charCodeAt(at) === 33 ? 92 : packed.charCodeAt(at)) - 63;
  const values = new Float32Array(packed.length / 3);
  for (let i = 0; i < values.length; i++) {
    values[i] = (((bits(3 * i) << 12) | (bits(3 * i + 1) << 6) | bits(3 * i + 2)) / (2 ** 18 - 1)) ** 2;
  }
  return Array.from({ length: values.length / columns }, (_, row) => values.subarray(row * columns, (row + 1) * columns));
}

function normalized(row) {
  const total = row.reduce((sum, value) => sum + Math.abs(value), 0) || 1;
  return row.map((value) => value / total);
}

function mixed(rows, shares) {
  const sum = new Float32Array(rows[0].length);
  rows.forEach((row, i) => {
    if (shares[i] > 0) for (let key = 0; key < sum.length; key++) sum[key] += shares[i] * row[key];
  });
  return sum;
}

const keyCount = (data) => data.keys[0].labels.length;

// The column after a layer's last head is the map of them all.
function weighted(data, layer, head, weights) {
  const [{ heads, norms, together, negative }, keys] = [data.layers[layer], keyCount(data)];
  if (negative) {
    const signs = unpack(negative, keys);
    return unpack(heads[0], keys).map((row, query) => row.map((value, key) => (signs[query][key] ? -value : value)));
  }
  if (weights === "rollout") {
    const own = weighted(data, layer, head, "raw");
    if (data.encoderRollout) {
      data.below ??= unpack(data.encoderRollout, keys);
      return own.map((row) => mixed(data.below, row));
    }
    const halves = own.map((row, query) => row.map((value, key) => (value + (query === key)) / 2));
    if (layer === 0) return halves;
    const below = ((data.rollouts ??= [])[layer - 1] ??= weighted(data, layer - 1, heads.length, weights));
    return halves.map((row) => mixed(below, row));
  }
  if (head < heads.length) {
    const raw = unpack(heads[head], keys);
    return weights === "norm" ? raw.map((row) => normalized(row.map((value, key) => value * norms[head * keys + key]))) : raw;
  }
  if (weights === "norm") return unpack(together, keys);
  const all = heads.map((packed) => unpack(packed, keys));
  return all[0].map((_, query) => mixed(all.map((rows) => rows[query]), all.map(() => 1 / all.length)));
}

function total(matrix, [top, bottom], [left, right]) {
  let sum = 0;
  for (let row = top; row < bottom; row++) for (let column = left; column < right; column++) sum += matrix[row][column];
  return sum;
}

// `stack` is `data` with the axes and the weighting that the switches choose.
function mapOf(stack, layer, head) {
  const matrix = weighted(stack.data, layer, head, stack.weights);
  const [rows, columns] = [stack.queries.ranges.length, stack.keys.ranges.length];
  const values = new Float32Array(rows * columns);
  stack.queries.ranges.forEach((queries, row) => {
    values.set(normalized(stack.keys.ranges.map((keys) => total(matrix, queries, keys))), row * columns);
  });
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  // A masked cell holds -Infinity.
  const { visible } = stack.data.layers[layer];
  stack.queries.ranges.forEach(([first, last], row) => {
    stack.keys.ranges.forEach(([left, right], column) => {
      const isHidden = right <= visible[first][0] || left >= visible[last - 1][1];
      if (isHidden && values[row * columns + column] === 0) values[row * columns + column] = -Infinity;
    });
  });
  const top = clamp(Math.ceil(largest * 10 - 1e-4) / 10, 0.1, 1);
  return { rows, columns, values, largest, top, at: (row, column) => values[row * columns + column] };
}

// The mean weight of some rows on some columns.
function linkWeight(map, [rows, columns]) {
  let sum = 0;
  for (const row of rows) for (const column of columns) sum += Math.max(0, map.at(row, column));
  return sum / rows.length;
}
