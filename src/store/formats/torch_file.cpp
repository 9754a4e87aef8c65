#include "store/formats/torch_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "store/formats/pickle.hpp"
#include "store/formats/zip_archive.hpp"
#include "support/errors.hpp"

namespace heed {
namespace {

using Kind = PickleValue::Kind;
using Mapping = std::shared_ptr<const MappedFile>;
/// The bytes of each storage, by its key.
using Storages = std::map<std::string_view, std::string_view>;

/// A tensor as PyTorch describes it: a window on a storage that others may share.
struct View {
  std::string_view storage;
  DType type = DType::f32;
  std::int64_t offset = 0;
  Dimensions shape;
  Dimensions strides;
};

DType storage_type(const PickleValue& global) {
  const std::map<std::string_view, DType> types{{"DoubleStorage", DType::f64}, {"FloatStorage", DType::f32},
                                                {"HalfStorage", DType::f16},   {"BFloat16Storage", DType::bf16},
                                                {"LongStorage", DType::i64},   {"IntStorage", DType::i32},
                                                {"ShortStorage", DType::i16},  {"CharStorage", DType::i8},
                                                {"ByteStorage", DType::u8},    {"BoolStorage", DType::boolean}};
  const auto found = types.find(global.name_in("torch"));
  if (found == types.end()) throw Error(fmt::format("heed does not read {}", global.as(Kind::global)[1].text));
  return found->second;
}

Dimensions integers(const PickleValue& sequence) {
  if (sequence.as(Kind::sequence).items.size() > 32) throw Error("it has too many axes");
  Dimensions values;
  for (const PickleValue* item : sequence.items) values.push_back(item->as(Kind::integer).integer);
  return values;
}

View view_of(const PickleValue& value) {
  const auto callee = [](const PickleValue& call) { return call.as(Kind::call)[0].name_in("torch._utils"); };
  const PickleValue& tensor = callee(value) == "_rebuild_parameter" ? value[1][0] : value;
  if (callee(tensor) != "_rebuild_tensor_v2" && callee(tensor) != "_rebuild_tensor") {
    const PickleValue& global = tensor[0].as(Kind::global);
    throw Error(fmt::format("loading it would call {}.{}; heed reads plain tensors and runs nothing", global[0].text,
                            global[1].text));
  }
  const PickleValue& arguments = tensor[1];
  // ("storage", type, key, device, count)
  const PickleValue& storage = arguments[0].as(Kind::persistent)[0];
  return {storage[2].as(Kind::text).text, storage_type(storage[1]), arguments[1].as(Kind::integer).integer,
          integers(arguments[2]), integers(arguments[3])};
}

std::map<std::string, View> views_of(const PickleValue& dictionary) {
  if (dictionary.kind == Kind::call) view_of(dictionary);  // to name what it would call
  std::map<std::string, View> views;
  for (std::size_t i = 0; i < dictionary.as(Kind::mapping).items.size(); i += 2) {
    const std::string_view name = dictionary[i].as(Kind::text).text;
    if (name.size() > 1024) throw Error("the name of a tensor is longer than 1024 bytes");
    views[std::string(name)] =
        with_context(fmt::format("tensor '{}'", name), [&] { return view_of(dictionary[i + 1]); });
  }
  return views;
}

/// The elements from a view's first to its last, which must be no more than `available`. A view that repeats
/// elements is refused too, as a small file could otherwise ask for any amount of memory.
std::int64_t reach(const View& view, std::int64_t available) {
  const auto count = static_cast<std::int64_t>(element_count(view.shape));
  std::int64_t last = 0;
  bool fits = view.strides.size() == view.shape.size() && count <= available;
  for (std::size_t axis = 0; fits && count > 0 && axis < view.shape.size(); ++axis) {
    const std::int64_t steps = view.shape[axis] - 1;
    fits = steps == 0 || (view.strides[axis] >= 0 && view.strides[axis] <= (available - 1 - last) / steps);
    if (fits) last += steps * view.strides[axis];
  }
  if (!fits) throw Error("it does not fit in its storage, so the file is damaged");
  return count == 0 ? 0 : last + 1;
}

bool is_row_major(const View& view) {
  if (element_count(view.shape) == 0) return true;
  std::int64_t stride = 1;
  for (std::size_t axis = view.shape.size(); axis-- > 0; stride *= view.shape[axis]) {
    if (view.shape[axis] != 1 && view.strides[axis] != stride) return false;
  }
  return true;
}

std::shared_ptr<const char> gather(const View& view, const char* elements) {
  const std::size_t size = dtype_size(view.type);
  const auto out = std::make_shared<std::vector<char>>(element_count(view.shape) * size);
  for (std::size_t i = 0; i * size < out->size(); ++i) {
    std::size_t from = 0;
    for (std::size_t axis = view.shape.size(), rest = i; axis-- > 0; rest /= view.shape[axis]) {
      from += rest % view.shape[axis] * view.strides[axis];
    }
    std::copy_n(&elements[from * size], size, &(*out)[i * size]);
  }
  return {out, out->data()};
}

RawTensor tensor_of(const View& view, const Storages& storages, const Mapping& file) {
  if (!storages.contains(view.storage)) throw Error("its storage is missing, so the file is damaged");
  const std::size_t size = dtype_size(view.type);
  const std::string_view from_offset =
      ByteReader(storages.at(view.storage), element_count({view.offset}) * size).rest();
  const std::int64_t elements = reach(view, static_cast<std::int64_t>(from_offset.size() / size));
  const std::string_view bytes = from_offset.substr(0, elements * size);
  if (is_row_major(view)) return mapped_tensor(view.type, view.shape, file, bytes);
  return {view.type, view.shape, [view, window = mapped_tensor(view.type, {elements}, file, bytes)] {
            return gather(view, window.read().get());
          }};
}

/// Tied embeddings share a storage four times. Without a limit, a small file could describe a model of any size.
void check_sharing(const RawTensors& tensors, std::size_t file_size) {
  constexpr std::size_t most_uses = 8;
  const std::size_t limit = std::max(std::size_t{256} << 20, most_uses * file_size);
  std::size_t total = 0;
  for (const auto& [name, tensor] : tensors) {
    total += tensor.byte_count();
    if (total <= limit) continue;
    throw Error(
        fmt::format("the tensors share storage and come to over {} times the file's size; save them as "
                    "safetensors, each with its own values",
                    most_uses));
  }
}

RawTensors tensors_of(const std::map<std::string, View>& views, const Storages& storages, const Mapping& file) {
  RawTensors tensors;
  for (const auto& entry : views) {
    tensors[entry.first] =
        with_context(fmt::format("tensor '{}'", entry.first), [&] { return tensor_of(entry.second, storages, file); });
  }
  check_sharing(tensors, file->bytes().size());
  return tensors;
}

/// ROOT/data.pkl describes the tensors, and ROOT/data/KEY holds each storage.
RawTensors read_zip(const Mapping& file) {
  Storages storages;
  std::string_view description;
  const auto members = zip_members(file->bytes());
  for (const auto& [path, bytes] : members) {
    const std::string_view name = std::string_view(path).substr(path.find('/') + 1);
    if (name == "data.pkl") description = bytes;
    if (name.starts_with("data/")) storages[name.substr(5)] = bytes;
    if (name == "byteorder" && bytes != "little") throw Error("the tensors are big-endian, which heed does not read");
  }
  if (description.empty()) throw Error("this zip archive has no data.pkl, so it is not from `torch.save`");
  ByteReader reader(description);
  return tensors_of(views_of(Pickle(reader).root()), storages, file);
}

/// Five pickles: a magic number, a version, facts about the machine, the tensors, and the order of the storages.
/// Then each storage follows the number of its elements.
RawTensors read_legacy(const Mapping& file) {
  ByteReader reader(file->bytes());
  for (int preamble = 0; preamble < 3; ++preamble) const Pickle skipped(reader);
  const auto views = views_of(Pickle(reader).root());
  std::map<std::string_view, DType> types;
  for (const auto& [name, view] : views) types[view.storage] = view.type;

  Storages storages;
  const Pickle order(reader);
  for (const PickleValue* key : order.root().as(Kind::sequence).items) {
    if (!types.contains(key->text)) throw Error("a storage belongs to no tensor, so the file is damaged");
    storages[key->text] = reader.take(element_count({reader.number<std::int64_t>()}) * dtype_size(types[key->text]));
  }
  return tensors_of(views, storages, file);
}

}  // namespace

RawTensors read_torch_file(const std::filesystem::path& file) {
  const auto mapped = std::make_shared<const MappedFile>(file);
  return with_context(file, [&] {
    const std::string_view bytes = mapped->bytes();
    check_not_a_pointer(bytes);
    if (!bytes.starts_with("PK") && !bytes.starts_with('\x80')) throw Error("this is not a file from `torch.save`");
    RawTensors tensors = bytes.starts_with("PK") ? read_zip(mapped) : read_legacy(mapped);
    mapped->release(bytes);  // reading the headers mapped the pages around them
    return tensors;
  });
}

}  // namespace heed
