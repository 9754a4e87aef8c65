// `heed pull`, against servers on the loopback interface.
#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <memory>

#include <fmt/core.h>

#include "catch.hpp"
#include "hub_server.hpp"
#include "run_heed.hpp"
#include "store/fixtures.hpp"

using namespace heed::test;
namespace fs = std::filesystem;
using Delivery = Response::Delivery;

namespace {

/// By the system's program, so that heed's own hash is checked against another.
std::string sha256sum(const std::string& file) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> output(popen(("sha256sum < '" + file + "'").c_str(), "r"),
                                                               pclose);
  std::string hash(64, '?');
  hash.resize(std::fread(hash.data(), 1, hash.size(), output.get()));
  return hash;
}

/// Serves each fixture as `test/NAME`. Like the real hub, it redirects to another server for weights.
struct Hub {
  explicit Hub(std::map<std::string, std::string> changed = {}) : overrides(std::move(changed)) {}

  Response answer(const Request& request) const {
    if (is_down) return {.delivery = Delivery::none};
    if (status != 200) return {status, "Retry-After: 0\r\n"};
    if (busy_answers > 0) return --busy_answers, Response{429, "Retry-After: 1\r\n"};
    if (request.path.find("/resolve/unknown/") != std::string::npos) return {404};
    if (request.path.starts_with("/t5/")) return {307, "Location: /test" + request.path + "\r\n"};
    const fs::path path = request.path;  // /test/NAME/resolve/REVISION/FILE
    const fs::path model = path.parent_path().parent_path().parent_path();
    const bool is_t5 = model == "/google-t5/t5-tiny" || (model == "/test/changing" && has_shards);
    const std::string file = (is_t5                       ? "t5"
                              : model == "/test/changing" ? "t5-gated"
                                                          : model.filename()) /
                             path.filename();
    const bool is_changed = overrides.contains(path.filename());
    if (!is_changed && !fs::exists(fixture(file))) return {404};
    std::string bytes = is_changed ? overrides.at(path.filename()) : slurp(fixture(file));
    if (file.ends_with("vocab.json")) bytes.append(padding, ' ');
    if (is_plain) return {200, "", bytes};
    const std::string hash = gives_sha256 && file.ends_with(".safetensors")
                                 ? sha256sum(fixture(file))
                                 : fmt::format("{:040x}", std::hash<std::string>()(bytes));
    const std::string commit_header = fmt::format("X-Repo-Commit: {:040}\r\n", commit.load());
    if (!file.ends_with(".safetensors") && !file.ends_with(".bin")) {
      if (request.head.starts_with("GET")) return {200, "", bytes};  // as some mirrors do
      return {200, fmt::format("{}ETag: \"{}\"\r\n", commit_header, hash), bytes};
    }
    return {302, fmt::format("{}X-Linked-Etag: \"{}\"\r\nX-Linked-Size: {}\r\nLocation: {}/{}\r\n", commit_header, hash,
                             stated_size > 0 ? stated_size.load() : bytes.size(), storage.url(), file)};
  }

  Response weights(const Request& request) {
    std::string bytes = slurp(fixture(request.path));
    if (damaged_answers > 0) --damaged_answers, bytes.back() ^= 1;
    const Delivery how = cut_answers > 0 ? (--cut_answers, Delivery::cut_off) : delivery.load();
    const std::size_t range = request.head.find("Range: bytes=");
    if (range == std::string::npos || !sends_ranges) return {200, "", bytes, how};
    const std::size_t first = std::stoul(request.head.substr(range + 13));
    return {206, fmt::format("Content-Range: bytes {}-{}/{}\r\n", first, bytes.size() - 1, bytes.size()),
            bytes.substr(first), how};
  }

  Launch launch(const std::string& token = "") const {
    return {{{"HF_HOME", home.path()},
             {"HF_HUB_CACHE", ""},
             {"HUGGINGFACE_HUB_CACHE", ""},
             {"HF_HUB_OFFLINE", ""},
             {"TRANSFORMERS_OFFLINE", ""},
             {"HF_ENDPOINT", front.url() + "/"},
             {"HF_TOKEN", token},
             {"HUGGING_FACE_HUB_TOKEN", ""},
             {"HF_TOKEN_PATH", ""},
             {"HF_HUB_DISABLE_IMPLICIT_TOKEN", ""},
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

  const std::map<std::string, std::string> overrides;  ///< the bytes of some files
  std::atomic<int> status = 200;
  std::atomic<int> commit = 1;
  std::atomic<std::size_t> stated_size = 0;  ///< of weights; 0 for the true one
  std::atomic<std::size_t> padding = 0;      ///< spaces after the vocabulary
  mutable std::atomic<int> busy_answers = 0, cut_answers = 0, damaged_answers = 0;
  std::atomic<bool> gives_sha256 = false, sends_ranges = false, has_shards = false;
  std::atomic<bool> is_down = false;
  std::atomic<bool> is_plain = false;
  std::atomic<Delivery> delivery = Delivery::whole;
  Scratch home;
  Server storage{[this](const Request& request) { return weights(request); }};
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

TEST_CASE("the token that a login saved is used, unless HF_TOKEN gives another") {
  Hub hub;
  hub.home.write("token", "hf_saved\r\n");
  REQUIRE(hub.pull().status == 0);
  CHECK_THAT(hub.front.take_requests().at(0).head, ContainsSubstring("Bearer hf_saved\r\n"));
  REQUIRE(run_heed({"pull", "test/marian"}, "", hub.launch("hf_given")).status == 0);
  CHECK_THAT(hub.front.take_requests().at(0).head, ContainsSubstring("Bearer hf_given"));
  Launch without = hub.launch();
  without.environment["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "1";
  REQUIRE(run_heed({"pull", "test/marian"}, "", without).status == 0);
  CHECK_THAT(hub.front.take_requests().at(0).head, !ContainsSubstring("Bearer"));

  hub.status = 403;
  const Outcome gated = hub.pull("test/t5");
  check_fails(gated, "ask for access");
  CHECK_THAT(gated.err, !ContainsSubstring("set HF_TOKEN") && !ContainsSubstring("hf_saved"));
  hub.status = 401;
  check_fails(hub.pull("test/t5"), "still valid");
}

TEST_CASE("a pull request is a revision, and an unknown revision is named") {
  Hub hub;
  REQUIRE(hub.pull("test/marian@refs/pr/1").status == 0);
  CHECK(hub.front.take_requests().at(0).path == "/test/marian/resolve/refs%2Fpr%2F1/config.json");
  CHECK(fs::exists(hub.home / "hub/models--test--marian/refs/refs/pr/1"));
  CHECK(hub.info("test/marian@refs/pr/1").status == 0);
  CHECK(hub.pull("test/marian@refs/../../x").status == 2);
  check_fails(hub.pull("test/marian@unknown"), "no revision 'unknown'");
  check_fails(hub.pull("test/absent@unknown"), "no such model");
}

TEST_CASE("a download without a hash that ends early leaves no half file, and the next one completes") {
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
    hub.stated_size = std::size_t{257} << 30;
    if (signal == SIGKILL) hub.pull();  // only a later run can clean up
    hub.stated_size = 0;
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
  check_fails(hub.pull("test/mamba"), "the architecture MambaForCausalLM");
  CHECK(hub.pull("../marian").status == 2);
  hub.status = 401;
  check_fails(hub.pull(), "HF_TOKEN");
  hub.status = 503;
  check_fails(hub.pull(), "HTTP 503");
  hub.is_down = true;
  check_fails(hub.pull(), "cannot reach " + hub.front.url());
  CHECK(fs::is_empty(hub.home.path()));
}

TEST_CASE("pull refuses a quantized model, another setting that heed lacks, and such an adapter before any weights") {
  const auto [file, old, fresh, cause] = GENERATE(table<std::string, std::string, std::string, std::string>(
      {{"config.json", "{", R"({"quantization_config": {},)", "quantization_config"},
       {"config.json", R"("swish")", R"("mish")", "no activation 'mish'"},
       {"adapter_config.json", "", R"({"peft_type": "IA3"})", "just LORA"}}));
  const Hub hub({std::pair(file, old.empty() ? fresh : replaced(slurp(fixture("marian/" + file)), old, fresh))});
  check_fails(hub.pull(), cause);
  CHECK(fs::is_empty(hub.home.path()));
}

TEST_CASE("pull works with a plain file server, and keeps its copy when that stays busy") {
  Hub hub;
  hub.is_plain = true;
  const Outcome first = hub.pull();
  REQUIRE(first.status == 0);
  hub.status = GENERATE(429, 503);
  const Outcome second = hub.pull();
  CHECK(second.status == 0);
  CHECK(second.out == first.out);
  CHECK_THAT(second.err, ContainsSubstring("keeping what the cache holds"));
}

TEST_CASE("a busy server is tried again after the pause that it asks for, and a dropped download goes on") {
  Hub hub;
  hub.busy_answers = 1;
  hub.cut_answers = 2;
  hub.gives_sha256 = true;
  hub.sends_ranges = GENERATE(true, false);
  const Outcome outcome = hub.pull();
  REQUIRE(outcome.status == 0);
  CHECK_THAT(outcome.err, ContainsSubstring("HTTP 429; trying again in 1 s") && !ContainsSubstring("SHA-256"));
  const std::string weights = slurp(fixture("marian/model.safetensors"));
  CHECK(slurp(lines_of(outcome.out).at(0) + "/model.safetensors") == weights);
  CHECK_THAT(hub.storage.take_requests().at(1).head, ContainsSubstring(fmt::format("bytes={}-", weights.size() / 2)));
}

TEST_CASE("the next pull goes on from where one was killed") {
  Hub hub;
  hub.gives_sha256 = hub.sends_ranges = true;
  hub.delivery = Delivery::stalled;
  Process process({"pull", "test/marian"}, hub.launch());
  for (int wait = 0; wait < 3000 && !hub.holds_half_a_file(); ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  process.signal(SIGKILL);
  process.finish();
  hub.delivery = Delivery::whole;
  hub.storage.take_requests();
  CHECK(hub.pull().status == 0);
  const std::vector<Request> requests = hub.storage.take_requests();
  REQUIRE(requests.size() == 1);
  CHECK_THAT(requests[0].head, ContainsSubstring("Range: bytes="));
  CHECK(!hub.holds_half_a_file());
}

TEST_CASE("weights with a wrong hash are fetched once more, and then refused") {
  Hub hub;
  hub.gives_sha256 = true;
  hub.damaged_answers = 3;
  check_fails(hub.pull(), "model.safetensors: hash mismatch");
  CHECK(hub.info().status == 1);
  const Outcome outcome = hub.pull();
  REQUIRE(outcome.status == 0);
  CHECK(slurp(lines_of(outcome.out).at(0) + "/model.safetensors") == slurp(fixture("marian/model.safetensors")));
}

TEST_CASE("when a mirror replaces its weights with shards, the new ones run") {
  Hub hub;
  hub.is_plain = GENERATE(true, false);
  REQUIRE(hub.pull("test/changing").status == 0);
  hub.has_shards = true;
  const Outcome outcome = hub.pull("test/changing");
  REQUIRE(outcome.status == 0);
  CHECK(!fs::exists(lines_of(outcome.out).at(0) + "/pytorch_model.bin"));
  const auto score = [&](const std::string& model) {
    return run_heed({"score", "--model", model, "a dog", "ein hund"}, "", hub.launch()).out;
  };
  CHECK(!score("test/changing").empty());
  CHECK(score("test/changing") == score(fixture("t5")));
}

TEST_CASE("HF_HUB_OFFLINE forbids requests, and HUGGINGFACE_HUB_CACHE moves the cache") {
  Hub hub;
  Launch launch = hub.launch();
  launch.environment["HUGGINGFACE_HUB_CACHE"] = hub.home / "old";
  Launch offline = launch;
  offline.environment["HF_HUB_OFFLINE"] = GENERATE("1", "True");
  check_fails(run_heed({"pull", "test/marian"}, "", offline), "HF_HUB_OFFLINE is set");
  CHECK(hub.front.take_requests().empty());
  const Outcome first = run_heed({"pull", "test/marian"}, "", launch);
  CHECK(first.out.starts_with(hub.home / "old/models--test--marian"));
  hub.front.take_requests();
  CHECK(run_heed({"pull", "test/marian"}, "", offline).out == first.out);
  CHECK(hub.front.take_requests().empty());
}

TEST_CASE("a model that is cached by commit is found") {
  Hub hub;
  const std::string first = fmt::format("test/marian@{:040}", 1), second = fmt::format("test/marian@{:040}", 2);
  REQUIRE(hub.pull(first).status == 0);
  CHECK(!fs::exists(hub.home / "hub/models--test--marian/refs"));
  CHECK(hub.info().status == 0);
  hub.commit = 2;
  const std::string folder = lines_of(hub.pull(second).out).at(0);
  check_fails(hub.info(), "NAME@COMMIT");
  CHECK_THAT(hub.info(second).out, ContainsSubstring(folder));
  REQUIRE(hub.pull("test/marian@v2").status == 0);
  CHECK_THAT(hub.info("test/marian@v2").out, ContainsSubstring(folder));
  CHECK(hub.info("test/marian@v3").status == 1);
}

TEST_CASE("a short name follows the hub's redirect, or else gets its owner") {
  Hub hub;
  CHECK_THAT(hub.pull("t5").out, ContainsSubstring("models--t5/"));
  CHECK(hub.info("t5").status == 0);
  CHECK_THAT(hub.pull("t5-tiny").out, ContainsSubstring("models--google-t5--t5-tiny/"));
  CHECK(hub.info("t5-tiny").status == 0);
  check_fails(hub.pull("absent"), "OWNER/NAME");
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
  fs::copy_file(fixture("mamba/config.json"), snapshot / "config.json", fs::copy_options::overwrite_existing);
  CHECK(list().out == "test/marian\n");
  CHECK(run_heed({"pull", "--list", "test/t5"}, "", hub.launch()).status == 2);
}
