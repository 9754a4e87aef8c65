// The checked device keeps the rules of an accelerator, and every operation runs on it.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include <heed/runtime.hpp>

#include "device/computations.hpp"

namespace heed::test {
namespace {

const RuntimeOptions checked{.threads = 2, .device = "checked"};

void check_same_on_both(const std::function<void(Results&)>& compute) {
  const auto on = [&](const RuntimeOptions& options) {
    const Runtime runtime(options);
    Results results;
    compute(results);
    return results.values;
  };
  const std::int64_t launches = checked_device_counts().launches;
  const std::vector<double> expected = on({.threads = 1});
  CHECK(checked_device_counts().launches == launches);
  CHECK(on(checked) == expected);
  CHECK(checked_device_counts().launches > launches);
}

}  // namespace

TEST_CASE("the host cannot address a tensor on the checked device, but can copy it") {
  const Runtime runtime(checked);
  CHECK(std::string(runtime.device()) == "checked");
  auto x = counting(Batch(2), Seq(3));
  CHECK_THROWS_WITH(x.data(), ContainsSubstring("on the device 'checked'") && ContainsSubstring("to_vector()"));
  CHECK_THROWS_AS(x.xt(), Error);
  CHECK_THROWS_AS(x.mutable_xt(), Error);
  CHECK(rearrange<"batch seq -> seq batch">(x).to_vector() == Floats{0, 3, 1, 4, 2, 5});
  CHECK(x.at<Batch, Seq>(1, 1).item() == 4);
  CHECK((std::ostringstream() << x.at<Seq>(1)).str() == "Tensor<float, batch=2>\n[1, 4]");

  // Even with the address that jobs get, a read by the host ends the process.
  const volatile float* address = detail::raw(x).address();
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, SIG_DFL);
    _exit(*address == 0 ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV));
}

TEST_CASE("the checked device runs its queue at a synchronisation, and counts") {
  const Runtime runtime(checked);
  const auto x = counting(Seq(5));
  const DeviceCounts before = checked_device_counts();
  const auto y = sum(exp(x) * x);
  CHECK(checked_device_counts().launches == before.launches + 3);
  CHECK(checked_device_counts().synchronizations == before.synchronizations);
  CHECK(y.item() == Approx(296.146));
  CHECK(checked_device_counts().synchronizations == before.synchronizations + 1);
  CHECK(checked_device_counts().bytes_read == before.bytes_read + 4);

  // A job's fault shows when it runs, and spoils nothing else.
  const auto outside = select<Seq>(x, Tensor<int, Batch>::from({7}, Batch(1)));
  const auto later = x + 1;
  CHECK_THROWS_WITH(outside.to_vector(), ContainsSubstring("no position 7"));
  CHECK(later.to_vector() == Floats{1, 2, 3, 4, 5});
  CHECK(std::isnan(Tensor<float>(detail::Trusted(), detail::Array<float>::uninitialised({})).item()));
}

TEST_CASE("nothing falls back on the host in silence") {
  const auto on_host = counting(Seq(3));
  const Runtime runtime(checked);
  const auto x = counting(Seq(3));
  CHECK_THROWS_WITH(map(x, [](float value) { return value; }),
                    ContainsSubstring("no kernel for a function of your own"));
  CHECK_THROWS_WITH(cast<long double>(x), ContainsSubstring("no kernel for long double"));
  const auto wide = cast<double>(x);
  CHECK_THROWS_WITH((einsum<"seq, seq ->">(wide, wide)), ContainsSubstring("no kernel"));
  CHECK_THROWS_WITH(x + on_host, ContainsSubstring("on the device 'cpu', but this thread computes on 'checked'"));

  float sum = 0;
  const detail::SumRows<float> mixed{3, 1, detail::raw(x).address(), 1, &sum};
  CHECK_THROWS_WITH(launch(mixed), ContainsSubstring("in the memory of the host"));
  CHECK_THROWS_WITH(Runtime({.device = "abacus"}), ContainsSubstring("no device 'abacus'"));
}

TEST_CASE("clone and assign carry tensors between devices, and a tensor outlives its runtime") {
  auto on_host = counting(Batch(2), Seq(2));
  const auto turned = rearrange<"batch seq -> seq batch">(on_host);
  const auto doubled = [&] {
    const Runtime runtime(checked);
    auto x = turned.clone();
    return rearrange<"seq batch -> batch seq">(x + Tensor<float, Seq, Batch>(Seq(2), Batch(2)).assign(on_host));
  }();
  CHECK_THROWS_AS(doubled + 1, Error);
  CHECK(doubled.to_vector() == Floats{0, 2, 4, 6});
  CHECK((doubled.clone() + 1).to_vector() == Floats{1, 3, 5, 7});
  CHECK(on_host.assign(doubled).to_vector() == Floats{0, 2, 4, 6});
}

TEST_CASE("tensor operations and their gradients give the same bytes on the checked device") {
  check_same_on_both(operations_and_gradients);
}

TEST_CASE("layers, optimizers and their files give the same bytes on the checked device") {
  check_same_on_both(layers_with_muon);
  check_same_on_both(layers_with_sgd);
}

}  // namespace heed::test
