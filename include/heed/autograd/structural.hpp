// The gradients of reductions, contractions, softmax, look-ups and joins.
#pragma once

#include <heed/autograd/elementwise.hpp>
#include <heed/tensor.hpp>

namespace heed::detail {

/// The gradient of a maximum or minimum, shared equally among ties.
template <class T>
Array<T> extreme_gradient(const Array<T>& x, const Array<T>& y, const Array<T>& dy) {
  Array<T> hit = mapped(function::OneIfEqual(), x, spread(y, x.sizes()));
  const Array<T> share = mapped(function::Divide(), dy, reduced(Sum(), hit, y.layout.rank()));
  update(function::Multiply(), hit, spread(share, x.sizes()));
  return hit;
}

/// The gradient of a product, which does not divide by its zeros.
template <class T>
Array<T> product_gradient(const Array<T>& x, const Array<T>& dy) {
  using namespace function;
  const int kept = dy.layout.rank();
  const Array<T> zero = everywhere<T>(0, x.sizes());
  const Array<T> is_zero = mapped(OneIfEqual(), x, zero);
  const Array<T> nonzero = mapped(Add(), x, is_zero);
  const Array<bool> another_is_zero = mapped(Greater(), spread(reduced(Sum(), is_zero, kept), x.sizes()), is_zero);
  const Array<T> others = mapped(Divide(), spread(reduced(Prod(), nonzero, kept), x.sizes()), nonzero);
  return chosen(another_is_zero, zero, mapped(Multiply(), spread(dy, x.sizes()), others));
}

/// Of a sum, or of a mean of `count` elements.
template <class T>
struct SumVjp {
  Sink<T> dx;
  Index count;

  void operator()(const Array<T>& dy) const {
    const Array<T> share = count == 1 ? dy : mapped(function::Divide(), dy, everywhere<T>(count, dy.sizes()));
    dx.add(spread(share, dx.slot.sizes()));
  }
};

template <class T>
struct ExtremeVjp {
  Sink<T> dx;
  Saved<T> input, output;

  void operator()(const Array<T>& dy) const { dx.take(extreme_gradient(*input, *output, dy)); }
};

template <class T>
struct ProductVjp {
  Sink<T> dx;
  Saved<T> input;

  void operator()(const Array<T>& dy) const { dx.take(product_gradient(*input, dy)); }
};

template <class Reduction, class T>
auto reduced(const Reduction& reduction, const Traced<T>& x, int kept) {
  auto y = reduced(reduction, x.value, kept);
  if constexpr (among<Reduction, Sum, Mean>) {
    const Index count = x.value.layout.elements(kept, among<Reduction, Mean> ? x.value.layout.rank() : kept);
    return record(y, {&x}, [&] { return SumVjp<T>{x.sink(), count}; });
  } else if constexpr (among<Reduction, Max, Min>) {
    return record(y, {&x}, [&] { return ExtremeVjp<T>{x.sink(), x.value, y}; });
  } else if constexpr (among<Reduction, Prod>) {
    return record(y, {&x}, [&] { return ProductVjp<T>{x.sink(), x.value}; });
  } else {
    static_assert(among<Reduction, Any, All>);
    return y;
  }
}

template <class T>
struct ContractVjp {
  Subscripts in_a, in_b, out;
  Sink<T> da, db;
  Saved<T> left, right;

  void operator()(const Array<T>& dy) const {
    if (da) da.take(contracted(dy, out, *right, in_b, in_a));
    if (db) db.take(contracted(*left, in_a, dy, out, in_b));
  }
};

template <class T>
Traced<T> contracted(const Traced<T>& a, const Subscripts& in_a, const Traced<T>& b, const Subscripts& in_b,
                     const Subscripts& out) {
  return record(contracted(a.value, in_a, b.value, in_b, out), {&a, &b},
                [&] { return ContractVjp<T>{in_a, in_b, out, a.sink(), b.sink(), a.value, b.value}; });
}

/// `y` is a softmax over the last dimension, or its logarithm, and `dy` lies like it.
template <bool Log, class T>
Array<T> softmax_gradient(const Array<T>& y, const Array<T>& dy) {
  const int last = y.layout.rank() - 1;
  if constexpr (std::is_same_v<T, float> && !Log) {
    if (y.layout.row_major()) {
      auto dx = Array<T>::uninitialised(y.sizes());
      launch(
          SoftmaxBackward<T>{y.layout.elements(0, last), y.layout[last].size, dy.address(), y.address(), dx.address()});
      return dx;
    }
  }
  const Array<T> sums = reduced(Sum(), Log ? dy : mapped(function::Multiply(), dy, y), last);
  return mapped(std::conditional_t<Log, function::LogSoftmaxGradient, function::SoftmaxGradient>(), dy, y,
                spread(sums, y.sizes()));
}

template <bool Log, class T>
struct SoftmaxVjp {
  Sink<T> dx;
  Saved<T> output;

  void operator()(const Array<T>& dy) const { dx.take(softmax_gradient<Log>(*output, dy)); }
};

template <bool Log, class T>
Traced<T> softmax_rows(const Traced<T>& x) {
  const Array<T> y = softmax_rows<Log>(x.value);
  return record(y, {&x}, [&] { return SoftmaxVjp<Log, T>{x.sink(), y}; });
}

template <class T>
struct LookupVjp {
  Sink<T> dx;
  Array<Index> positions;
  Indexing plan;

  void operator()(const Array<T>& dy) const { scatter_into(dx.zeroed(), positions, dy, plan); }
};

template <class T>
Traced<T> taken(const Traced<T>& x, const Array<Index>& positions, const Indexing& plan) {
  return record(taken(x.value, positions, plan), {&x}, [&] { return LookupVjp<T>{x.sink(), positions, plan}; });
}

template <class T>
Traced<T> gathered(const Traced<T>& x, const Array<Index>& positions, const Indexing& plan, const Sizes& sizes) {
  return record(gathered(x.value, positions, plan, sizes), {&x}, [&] {
    return LookupVjp<T>{x.sink(), positions, plan};
  });
}

template <class T>
struct ScatterVjp {
  Sink<T> dx, d_values;
  Array<Index> positions;
  Indexing plan;

  void operator()(const Array<T>& dy) const {
    dx.add(dy);
    if (d_values) d_values.take(gathered(dy, positions, plan, d_values.slot.sizes()));
  }
};

template <class T>
Traced<T> scattered(const Traced<T>& x, const Array<Index>& positions, const Traced<T>& values, const Indexing& plan) {
  return record(scattered(x.value, positions, values.value, plan), {&x, &values}, [&] {
    return ScatterVjp<T>{x.sink(), values.sink(), positions, plan};
  });
}

template <class T>
struct CumulativeSumVjp {
  Sink<T> dx;
  int dim;
  bool backwards;

  void operator()(const Array<T>& dy) const { dx.take(accumulated(dy, dim, !backwards)); }
};

template <class T>
Traced<T> accumulated(const Traced<T>& x, int dim, bool backwards = false) {
  return record(accumulated(x.value, dim, backwards), {&x}, [&] {
    return CumulativeSumVjp<T>{x.sink(), dim, backwards};
  });
}

/// Each sink gets a region of the result's gradient.
template <class T>
struct RegionsVjp {
  std::vector<Sink<T>> sinks;
  std::vector<Layout> regions;

  void operator()(const Array<T>& dy) const {
    for (std::size_t i = 0; i < sinks.size(); ++i) sinks[i].add({dy.storage, regions[i]});
  }
};

/// Makes `value` the result of putting, or adding, each part in its region.
template <class T>
Traced<T> record_regions(const Array<T>& value, const std::vector<Traced<T>>& parts,
                         const std::vector<Layout>& regions) {
  std::vector<const Traced<T>*> inputs;
  RegionsVjp<T> vjp{{}, regions};
  for (const Traced<T>& part : parts) inputs.push_back(&part), vjp.sinks.push_back(part.sink());
  return record(value, std::span<const Traced<T>* const>(inputs), [&] { return std::move(vjp); });
}

/// Windows overlap, so unlike other views they have a gradient of their own, which kernels may write in any order.
template <class T>
Traced<T> windowed(const Traced<T>& x, const Windows& windows) {
  const Array<T> view = windowed(x.value, windows);
  const Layout own = row_major(view.sizes());
  Traced<T> y = record(Array<T>{nullptr, own}, {&x}, [&] {
    // Within one window nothing overlaps, nor at one place of all windows. The fewer of the two are added in turn.
    const int dim = windows.dim + (own[windows.dim].size > windows.size ? 1 : 0);
    const Layout slots = windows(x.slot);
    RegionsVjp<T> vjp;
    for (Index i = 0; i < slots[dim].size; ++i) {
      vjp.sinks.push_back({x.node.get(), slots.narrow(dim, i, 1)});
      vjp.regions.push_back(own.narrow(dim, i, 1));
    }
    return vjp;
  });
  y.value = view;
  return y;
}

template <class T>
Traced<T> assembled(const Sizes& sizes, const std::vector<Traced<T>>& parts, const std::vector<Layout>& regions) {
  std::vector<Array<T>> values(parts.size());
  std::ranges::transform(parts, values.begin(), &Traced<T>::value);
  return record_regions(assembled(sizes, values, regions), parts, regions);
}

}  // namespace heed::detail
