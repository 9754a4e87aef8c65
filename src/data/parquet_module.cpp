#include "data/parquet_module.hpp"

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

namespace heed {
namespace {

using Value = nlohmann::ordered_json;

template <class T>
T value_of(arrow::Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().message());
  return std::move(result).ValueUnsafe();
}

/// `feature` is what Hugging Face's datasets notes of the column. If it has `names`, the numbers stand for those.
Value json_of(const arrow::Scalar& scalar, const Value& feature) {
  const arrow::Type::type type = scalar.type->id();
  if (!scalar.is_valid) return nullptr;
  if (type == arrow::Type::DICTIONARY)
    return json_of(*value_of(static_cast<const arrow::DictionaryScalar&>(scalar).GetEncodedValue()), feature);
  if (type == arrow::Type::STRUCT) {
    Value object = Value::object();
    for (int i = 0; const auto& member : static_cast<const arrow::StructScalar&>(scalar).value)
      object[scalar.type->field(i++)->name()] = json_of(*member, {});
    return object;
  }
  if (arrow::is_list_like(type)) {
    const arrow::Array& elements = *static_cast<const arrow::BaseListScalar&>(scalar).value;
    Value list = Value::array();
    const Value inner = feature.contains("feature") ? feature["feature"] : Value();
    for (std::int64_t i = 0; i < elements.length(); ++i)
      list.push_back(json_of(*value_of(elements.GetScalar(i)), inner));
    return list;
  }
  if (arrow::is_string(type) || type == arrow::Type::STRING_VIEW)
    return static_cast<const arrow::BaseBinaryScalar&>(scalar).view();
  // Pictures and sound are no text.
  if (arrow::is_binary(type)) return nullptr;
  const std::string text = scalar.ToString();
  if (!arrow::is_numeric(type) && type != arrow::Type::BOOL) return text;
  const Value number = Value::parse(text, nullptr, false);
  if (!feature.contains("names") || !feature["names"].is_array()) return number.is_discarded() ? Value() : number;
  return number.is_number_unsigned() && number < feature["names"].size() ? feature["names"][number.get<std::size_t>()]
                                                                         : Value();
}

class ArrowRows final : public ParquetRows {
 public:
  explicit ArrowRows(int descriptor) {
    const auto input = value_of(arrow::io::ReadableFile::Open(dup(descriptor)));
    bytes_ = value_of(input->GetSize());
    parquet::ReaderProperties streaming;
    streaming.enable_buffered_stream();
    parquet::ArrowReaderProperties in_batches;
    in_batches.set_batch_size(256);
    in_batches.set_pre_buffer(false);
    parquet::arrow::FileReaderBuilder builder;
    if (const arrow::Status status = builder.Open(input, streaming); !status.ok())
      throw std::runtime_error(status.message());
    file_ = value_of(builder.properties(in_batches)->Build());
    batches_ = value_of(file_->GetRecordBatchReader());
    const auto notes = batches_->schema()->metadata();
    const Value all = Value::parse(notes ? notes->Get("huggingface").ValueOr("") : "", nullptr, false);
    if (all.contains("info") && all["info"].contains("features") && all["info"]["features"].is_object())
      features_ = all["info"]["features"];
  }

  bool read(std::string& lines) override {
    const std::shared_ptr<arrow::RecordBatch> batch = value_of(batches_->Next());
    if (!batch) return false;
    for (std::int64_t row = 0; row < batch->num_rows(); ++row, ++rows_) {
      Value object = Value::object();
      for (int i = 0; i < batch->num_columns(); ++i) {
        const std::string& name = batch->column_name(i);
        object[name] = json_of(*value_of(batch->column(i)->GetScalar(row)), features_[name]);
      }
      lines += object.dump(-1, ' ', false, Value::error_handler_t::replace) + '\n';
    }
    return true;
  }

  std::uint64_t position() const override {
    const auto all = static_cast<double>(std::max<std::int64_t>(file_->parquet_reader()->metadata()->num_rows(), 1));
    return static_cast<std::uint64_t>(static_cast<double>(bytes_) * static_cast<double>(rows_) / all);
  }

 private:
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  Value features_ = Value::object();
  std::int64_t bytes_ = 0, rows_ = 0;
};

}  // namespace
}  // namespace heed

extern "C" void heed_open_parquet_1(int descriptor, std::unique_ptr<heed::ParquetRows>& rows) {
  rows = std::make_unique<heed::ArrowRows>(descriptor);
}
