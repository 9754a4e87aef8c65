// `heed pull`, against servers on the loopback interface.
#include <algorithm>
#include <atomic>
#include <csignal>

#include <fmt/core.h>

#include "catch.hpp"
#include "hub_server.hpp"
#include "run_heed.hpp"
#include "store/fixtures.hpp"

using namespace heed::test;
namespace fs = std::filesystem;
using Delivery = Response::Delivery;

namespace {

/// Serves each fixture as `test/NAME`. Like the real hub, it redirects to another server for weights.
struct Hub {
  Response answer(const Request& request) const {
    if (is_down) return {.delivery = Delivery::none};
    if (status != 200) return {status};
    const fs::path path = request.path;  // /test/NAME/resolve/REVISION/FILE
    const std::string file = path.parent_path().parent_path().parent_path().filename() / path.filename();
    if (!fs::exists(fixture(file))) return {404};
    std::string bytes = slurp(fixture(file));
    if (file.ends_with("vocab.json")) bytes.append(padding, ' ');
    if (is_plain) return {200, "", bytes};
    const std::string hash = fmt::format("{:040x}", std::hash<std::string>()(bytes));
    const std::string commit_header = fmt::format("X-Repo-Commit: {:040}\r\n", commit.load());
    if (!file.ends_with(".safetensors") && !file.ends_with(".bin")) {
      if (request.head.starts_with("GET")) return {200, "", bytes};  // as some mirrors do
      return {200, fmt::format("{}ETag: \"{}\"\r\n", commit_header, hash), bytes};
    }
    return {302, fmt::format("{}X-Linked-Etag: \"{}\"\r\nX-Linked-Size: {}\r\nLocation: {}/{}\r\n", commit_header, hash,
                             stated_size > 0 ? stated_size.load() : bytes.size(), storage.url(), file)};
  }

  Launch launch(const std::string& token = "") const {
    return {{{"HF_HOME", home.path()},
             {"HF_HUB_CACHE", ""},
             {"HF_ENDPOINT", front.url() + "/"},
             {"HF_TOKEN", token},
             {"no_proxy", "127.0.0.1"}}};
  }
  Outcome pull(const std::string& name = "test/marian") const { return run_heed({"pull", name}, "", launch()); }
  Outcome info(const std::string& name = "test/marian") const {
    return run_heed({"info", "--model", name}, "", launch());
  }

  /// Whether the cache has a file of just the size that half of the weights have.
  bool holds_half_a_file() const {
    const auto half = fs::file_size(fixture("marian/model.safetensors")) / 2;
    return std::any_of(fs::recursive_directory_iterator(home.path()), {}, [&](const fs::directory_entry& entry) {
      std::error_code not_a_file;
      return entry.file_size(not_a_file) == half;
    });
  }

  std::atomic<int> status = 200;
  std::atomic<int> commit = 1;
  std::atomic<std::size_t> stated_size = 0;  ///< of weights; 0 for the true one
  std::atomic<std::size_t> padding = 0;      ///< spaces after the vocabulary
  std::atomic<bool> is_down = false;
  std::atomic<bool> is_plain = false;
  std::atomic<Delivery> delivery = Delivery::whole;
  Scratch home;
  Server storage{[this](const Request& request) { return Response{200, "", slurp(fixture(request.path)), delivery}; }};
  Server front{[this](const Request& request) { return answer(request); }};
};

void check_fails(const Outcome& outcome, const std::string& cause) {
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, ContainsSubstring(cause));
}

}  // namespace

TEST_CASE("pull fills the standard cache, after which the name works without a server") {
  const std::string model = GENERATE("marian", "marian-legacy", "t5");
  const std::string name = "test/" + model;
  Hub hub;
  check_fails(hub.info(name), "`heed pull " + name + "`");
  CHECK(hub.front.take_requests().empty());

  const Outcome outcome = hub.pull(name);
  REQUIRE(outcome.status == 0);
  const fs::path repository = hub.home.path() / "hub" / ("models--test--" + model);
  const fs::path snapshot = repository / "snapshots" / slurp(repository / "refs/main");
  CHECK(outcome.out == snapshot.string() + "\n");
  CHECK_THAT(outcome.err, ContainsSubstring("config.json"));
  for (const auto& entry : fs::directory_iterator(fixture(model))) {
    const fs::path copy = snapshot / entry.path().filename();
    if (copy.filename() == "expected.safetensors") continue;
    CHECK(fs::read_symlink(copy).parent_path() == "../../blobs");
    CHECK(slurp(copy) == slurp(entry));
  }
  hub.front.take_requests();
  CHECK(hub.info(name).status == 0);
  CHECK(hub.front.take_requests().empty());
}

TEST_CASE("pull fetches weights again only if they are cut off") {
  Hub hub;
  const std::string first = lines_of(hub.pull().out).at(0);
  CHECK(hub.storage.take_requests().size() == 1);
  CHECK(hub.pull().status == 0);
  hub.commit = 2;
  const std::string second = lines_of(hub.pull().out).at(0);
  CHECK(second != first);
  CHECK_THAT(hub.info().out, ContainsSubstring(second));
  CHECK(hub.storage.take_requests().empty());

  fs::resize_file(second + "/model.safetensors", 100);
  check_fails(hub.info(), "`heed pull test/marian`");
  CHECK(hub.pull().status == 0);
  CHECK(hub.info().status == 0);
}

TEST_CASE("the token goes to the hub, and not to the server that it redirects to") {
  Hub hub;
  REQUIRE(run_heed({"pull", "test/marian"}, "", hub.launch("made-up\n")).status == 0);
  CHECK_THAT(hub.front.take_requests().back().head, ContainsSubstring("Authorization: Bearer made-up\r\n"));
  CHECK_THAT(hub.storage.take_requests().at(0).head, !ContainsSubstring("made-up"));
}

TEST_CASE("a download that ends early leaves no half file, and the next one completes") {
  Hub hub;
  SECTION("the server hangs up") {
    hub.delivery = Delivery::cut_off;
    check_fails(hub.pull(), "broke off");
  }
  SECTION("the disk is full") {
    Launch launch = hub.launch();
    launch.file_size_limit = fs::file_size(fixture("marian/model.safetensors")) / 2;
    check_fails(run_heed({"pull", "test/marian"}, "", launch), "cannot write");
  }
  SECTION("a signal comes") {
    const int signal = GENERATE(SIGINT, SIGKILL);
    hub.delivery = Delivery::stalled;
    Process process({"pull", "test/marian"}, hub.launch());
    for (int wait = 0; wait < 3000 && !hub.holds_half_a_file(); ++wait) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    REQUIRE(hub.holds_half_a_file());
    process.signal(signal);
    CHECK(process.finish().status != 0);
    hub.delivery = Delivery::cut_off;
    if (signal == SIGKILL) hub.pull();  // only a later run can clean up
  }
  CHECK(!hub.holds_half_a_file());
  check_fails(hub.info(), "`heed pull test/marian`");
  hub.delivery = Delivery::whole;
  CHECK(hub.pull().status == 0);
  CHECK(hub.info().status == 0);
}

TEST_CASE("a download past its limit is refused", "[capped]") {
  Hub hub;
  Launch capped = under_limits("ulimit -v 262144 && ulimit -t 10");
  capped.environment.merge(hub.launch().environment);
  const auto pull = [&] { return run_heed({"pull", "test/marian"}, "", capped); };
  hub.padding = 64 << 20;
  check_fails(pull(), "vocab.json: the file is larger than the limit of 67108864 bytes");
  hub.padding = 0;
  hub.stated_size = std::size_t{257} << 30;
  check_fails(pull(), "model.safetensors: the file is larger than the limit");
  hub.stated_size = 0;
  CHECK(pull().status == 0);
}

TEST_CASE("pull says why it gets no model, and then writes nothing") {
  Hub hub;
  check_fails(hub.pull("test/absent"), "no such model");
  check_fails(hub.pull("test/bart"), "the architecture BartForConditionalGeneration");
  CHECK(hub.pull("../marian").status == 2);
  hub.status = 401;
  check_fails(hub.pull(), "HF_TOKEN");
  hub.status = 503;
  check_fails(hub.pull(), "HTTP 503");
  hub.is_down = true;
  check_fails(hub.pull(), "cannot reach " + hub.front.url());
  CHECK(fs::is_empty(hub.home.path()));
}

TEST_CASE("pull works with a plain file server, and keeps its copy when that is down") {
  Hub hub;
  hub.is_plain = true;
  const Outcome first = hub.pull();
  REQUIRE(first.status == 0);
  hub.is_down = true;
  const Outcome second = hub.pull();
  CHECK(second.status == 0);
  CHECK(second.out == first.out);
  CHECK_THAT(second.err, ContainsSubstring("keeping what the cache holds"));
}

TEST_CASE("--list names the cached models that heed can run, and asks no server") {
  Hub hub;
  const auto list = [&] { return run_heed({"pull", "--list"}, "", hub.launch()); };
  CHECK(list().status == 0);
  CHECK(list().out.empty());
  const fs::path snapshot = lines_of(hub.pull("test/t5").out).at(0);
  REQUIRE(hub.pull().status == 0);
  hub.is_down = true;
  CHECK(list().out == "test/marian\ntest/t5\n");
  fs::copy_file(fixture("bart/config.json"), snapshot / "config.json", fs::copy_options::overwrite_existing);
  CHECK(list().out == "test/marian\n");
  CHECK(run_heed({"pull", "--list", "test/t5"}, "", hub.launch()).status == 2);
}
