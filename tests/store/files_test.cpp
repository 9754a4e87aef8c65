// safetensors and `torch.save` files, whole and damaged.
#include <cmath>
#include <functional>
#include <limits>
#include <random>

#include <heed/error.hpp>

#include "catch.hpp"
#include "fixtures.hpp"
#include "store/formats/safetensors.hpp"
#include "store/formats/torch_file.hpp"

using namespace heed;
using namespace heed::test;
using namespace std::string_literals;
using Values = std::vector<float>;

namespace {

Values twelve_from(float first) {
  Values values(12);
  for (float& value : values) value = first++;
  return values;
}

RawTensors read_any(const std::string& file) {
  return file.ends_with(".bin") ? read_torch_file(file) : read_safetensors(file).tensors;
}

}  // namespace

TEST_CASE("safetensors from Python give their values in every type") {
  const Safetensors file = read_safetensors(fixture("types.safetensors"));
  for (const char* type : {"F64", "F32", "F16", "BF16", "I64", "I32", "I16", "I8"}) {
    CAPTURE(type);
    const RawTensor& tensor = file.tensors.at(type);
    CHECK(dtype_name(tensor.type) == type);
    CHECK(tensor.shape == Dimensions{3, 4});
    CHECK(values_of(tensor) == twelve_from(-2));
  }
  CHECK(values_of(file.tensors.at("BOOL")) == Values{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1});
  CHECK(file.metadata == Metadata{{"note", "grüße"}});

  Values halves = values_of(file.tensors.at("odd halves"));
  CHECK(std::isnan(halves.back()));
  halves.pop_back();
  CHECK(halves == Values{0x1p-24F, -0x1p-15F, 0x1p-14F, 65504, -std::numeric_limits<float>::infinity()});
}

TEST_CASE("written safetensors read back, with each tensor aligned") {
  const Scratch scratch;
  const Safetensors original = read_safetensors(fixture("types.safetensors"));
  write_safetensors(scratch / "copy", original.tensors, original.metadata);
  const Safetensors copy = read_safetensors(scratch / "copy");
  CHECK(copy.metadata == original.metadata);
  REQUIRE(copy.tensors.size() == original.tensors.size());
  const auto bytes = [](const RawTensor& tensor) { return std::string(tensor.read().get(), tensor.byte_count()); };
  for (const auto& [name, tensor] : copy.tensors) {
    CHECK(tensor.shape == original.tensors.at(name).shape);
    CHECK(bytes(tensor) == bytes(original.tensors.at(name)));
    CHECK(reinterpret_cast<std::uintptr_t>(tensor.read().get()) % dtype_size(tensor.type) == 0);
  }
}

TEST_CASE("a safetensors header that does not fit its data is refused") {
  const Scratch scratch;
  const auto read = [&](const std::string& bytes) { read_safetensors(scratch.write("bad", bytes)); };
  const std::string good = R"({"a":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})";
  const auto edited = [&](const char* old, const char* fresh) {
    read(safetensors_bytes(replaced(good, old, fresh), 8));
  };
  CHECK_NOTHROW(read(safetensors_bytes(good, 8)));
  CHECK_THROWS_WITH(read(safetensors_bytes(good, 7)), ContainsSubstring("bad: tensor 'a': the file is cut off"));
  CHECK_THROWS_WITH(read(safetensors_bytes(good, 9)), ContainsSubstring("bytes follow the last tensor"));
  CHECK_THROWS_WITH(edited("[2]", "[1000000000000]"), ContainsSubstring("need 4000000000000 bytes, but have 8"));
  CHECK_THROWS_WITH(edited("[2]", "[4294967296,4294967296]"), ContainsSubstring("is impossible"));
  CHECK_THROWS_WITH(edited("[2]", "[-2]"), ContainsSubstring("is impossible"));
  CHECK_THROWS_WITH(edited("[0,8]", "[8,0]"), ContainsSubstring("offsets are impossible"));
  CHECK_THROWS_WITH(edited("F32", "F8_E4M3"), ContainsSubstring("does not read the type 'F8_E4M3'"));
  CHECK_THROWS_WITH(edited("}}", R"(},"b":{"dtype":"F32","shape":[1],"data_offsets":[4,8]}})"),
                    ContainsSubstring("overlap"));
  CHECK_THROWS_WITH(read(std::string(8, '\xff') + good), ContainsSubstring("cut off"));
  CHECK_THROWS_WITH(read(safetensors_bytes("{\"a\":" + std::string(100000, '['), 0)), ContainsSubstring("nested"));
  CHECK_THROWS_WITH(read("<!DOCTYPE html><html>"), ContainsSubstring("not a safetensors file"));
  CHECK_THROWS_WITH(read("version https://git-lfs.github.com/spec/v1\n"), ContainsSubstring("git lfs pull"));
}

TEST_CASE("each form of torch.save gives its tensors, views among them") {
  const std::string name = GENERATE("zip.bin", "protocol4.bin", "legacy.bin");
  CAPTURE(name);
  const RawTensors tensors = read_torch_file(fixture(name));
  const auto check = [&](const char* key, const Dimensions& shape, const Values& values) {
    CAPTURE(key);
    CHECK(tensors.at(key).shape == shape);
    CHECK(values_of(tensors.at(key)) == values);
  };
  check("grid", {3, 4}, twelve_from(0));
  check("half", {3, 4}, twelve_from(0));
  check("parameter", {3, 4}, twelve_from(1));
  check("transposed", {4, 3}, {0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11});
  check("row", {4}, {4, 5, 6, 7});
  check("corner", {2, 2}, {6, 7, 10, 11});
  check("empty", {0, 4}, {});
  check("scalar", {}, {7});
}

TEST_CASE("a pickle that calls anything but a tensor's constructor is refused by name") {
  const Scratch scratch;
  const std::string preamble = "\x80\x02K\x01.\x80\x02K\x01.\x80\x02K\x01."s;
  const std::string call = "cfractions\nFraction\nK\x01K\x02\x86R";
  for (const std::string& body : {call, "}U\x01w" + call + "s"}) {
    const std::string file = (preamble + "\x80\x02").append(body).append(".");
    CHECK_THROWS_WITH(read_torch_file(scratch.write("other.bin", file)),
                      ContainsSubstring("would call fractions.Fraction"));
  }
}

TEST_CASE("a file that is cut off or has a wrong byte is read or refused, and nothing worse") {
  const std::string name = GENERATE("zip.bin", "legacy.bin", "types.safetensors");
  CAPTURE(name);
  const Scratch scratch;
  const std::string whole = slurp(fixture(name));
  constexpr std::size_t zip_end_record = 22;  // with ZIP64, most of it repeats what came before
  for (std::size_t size = 0; size < whole.size() - zip_end_record; size += 7) {
    CHECK_THROWS_WITH(read_any(scratch.write(name, whole.substr(0, size))), ContainsSubstring(name + ": "));
  }
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string bytes = whole;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      for (const auto& [key, tensor] : read_any(scratch.write(name, bytes))) {
        if (values_of(tensor).size() > whole.size()) FAIL("a tensor is larger than its file");
      }
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}
