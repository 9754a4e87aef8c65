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

template <class Reduction, class T>
auto reduced(const Reduction& reduction, const Traced<T>& x, int kept) {
  auto y = reduced(reduction, x.value, kept);
  if constexpr (among<Reduction, Sum, Mean>) {
    return record(y, {&x}, [&] {
      const Index count = x.value.layout.elements(kept, std::is_same_v<Reduction, Mean> ? x.value.layout.rank() : kept);
      return [dx = x.sink(), count](const Array<T>& dy) {
        const Array<T> share = count == 1 ? dy : mapped(function::Divide(), dy, everywhere<T>(count, dy.sizes()));
        dx.add(spread(share, dx.slot.sizes()));
      };
    });
  } else if constexpr (among<Reduction, Max, Min, Prod>) {
    return record(y, {&x}, [&] {
      return [dx = x.sink(), input = Saved(x.value), output = Saved(y)](const Array<T>& dy) {
        if constexpr (std::is_same_v<Reduction, Prod>) {
          dx.take(product_gradient(*input, dy));
        } else {
          dx.take(extreme_gradient(*input, *output, dy));
        }
      };
    });
  } else {
    static_assert(among<Reduction, Any, All>);
    return y;
  }
}

template <class T>
Traced<T> contracted(const Traced<T>& a, const Subscripts& in_a, const Traced<T>& b, const Subscripts& in_b,
                     const Subscripts& out) {
  return record(contracted(a.value, in_a, b.value, in_b, out), {&a, &b}, [&] {
    return [=, da = a.sink(), db = b.sink(), left = Saved(a.value), right = Saved(b.value)](const Array<T>& dy) {
      if (da) da.take(contracted(dy, out, *right, in_b, in_a));
      if (db) db.take(contracted(*left, in_a, dy, out, in_b));
    };
  });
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
Traced<T> softmax_rows(const Traced<T>& x) {
  const Array<T> y = softmax_rows<Log>(x.value);
  return record(y, {&x}, [&] {
    return [dx = x.sink(), output = Saved(y)](const Array<T>& dy) { dx.take(softmax_gradient<Log>(*output, dy)); };
  });
}

template <class T>
Traced<T> taken(const Traced<T>& x, const Array<Index>& positions, const Indexing& plan) {
  return record(taken(x.value, positions, plan), {&x}, [&] {
    return [dx = x.sink(), positions, plan](const Array<T>& dy) { scatter_into(dx.zeroed(), positions, dy, plan); };
  });
}

template <class T>
Traced<T> gathered(const Traced<T>& x, const Array<Index>& positions, const Gathering& plan) {
  return record(gathered(x.value, positions, plan), {&x}, [&] {
    // A plan is a constant of the program, so it outlives the record.
    return [dx = x.sink(), positions, &plan](const Array<T>& dy) { scatter_into(dx.zeroed(), positions, dy, plan); };
  });
}

template <class T>
Traced<T> scattered(const Traced<T>& x, const Array<Index>& positions, const Traced<T>& values, const Gathering& plan) {
  return record(scattered(x.value, positions, values.value, plan), {&x, &values}, [&] {
    return [dx = x.sink(), dv = values.sink(), positions, &plan](const Array<T>& dy) {
      dx.add(dy);
      if (dv) dv.take(gathered(dy, positions, plan));
    };
  });
}

template <class T>
Traced<T> accumulated(const Traced<T>& x, int dim) {
  return record(accumulated(x.value, dim), {&x},
                [&] { return [dx = x.sink(), dim](const Array<T>& dy) { dx.take(accumulated(dy, dim, true)); }; });
}

/// Windows overlap, so unlike other views they have a gradient of their own, which kernels may write in any order.
template <class T>
Traced<T> windowed(const Traced<T>& x, const Windows& windows) {
  const Array<T> view = windowed(x.value, windows);
  Traced<T> y = record(Array<T>{nullptr, row_major(view.sizes())}, {&x}, [&] {
    return [dx = x.sink(), windows](const Array<T>& dy) {
      // Within one window nothing overlaps, nor at one place of all windows. The fewer of the two are added in turn.
      const int dim = windows.dim + (dy.layout[windows.dim].size > windows.size ? 1 : 0);
      const Layout slots = windows(dx.slot);
      for (Index i = 0; i < slots[dim].size; ++i)
        Sink<T>{dx.node, slots.narrow(dim, i, 1)}.add({dy.storage, dy.layout.narrow(dim, i, 1)});
    };
  });
  y.value = view;
  return y;
}

template <class T>
Traced<T> assembled(const Sizes& sizes, const std::vector<Traced<T>>& parts, const std::vector<Layout>& regions) {
  std::vector<Array<T>> values;
  std::vector<const Traced<T>*> inputs;
  std::vector<Sink<T>> sinks;
  for (const Traced<T>& part : parts) {
    values.push_back(part.value);
    inputs.push_back(&part);
    sinks.push_back(part.sink());
  }
  return record(assembled(sizes, values, regions), std::span<const Traced<T>* const>(inputs), [&] {
    return [sinks, regions](const Array<T>& dy) {
      for (std::size_t i = 0; i < sinks.size(); ++i) sinks[i].add({dy.storage, regions[i]});
    };
  });
}

}  // namespace heed::detail
