// The fuzz targets. Each hands one input to a parser, which may read it or throw Error; anything else is a finding.
#pragma once

#include <filesystem>
#include <string_view>

namespace heed::fuzz {

/// The first byte chooses the options, and the rest is the file.
void corpus(std::string_view input);
/// The same for documents, conversations and the texts of `--input`.
void records(std::string_view input);
/// The same for labelled texts, tags, whole rows and choices.
void labelled(std::string_view input);
/// The same, but the rest is the parts of a workbook, with zero bytes between them.
void xlsx(std::string_view input);

void safetensors(std::string_view input);
void torch(std::string_view input);
void gguf(std::string_view input);

// The first line names a fixture, from tests/, and the rest takes its place in its folder.
void config(std::string_view input);
void tokenizer(std::string_view input);

/// A text, a zero byte, and a tokenizer.json.
void pipeline(std::string_view input);

void cache(std::string_view input);

/// A chat template.
void chat(std::string_view input);

/// A line for `--document`, and after it the translation of each of its sentences.
void document(std::string_view input);

/// Aborts unless what a parser accepted keeps the parser's promise.
void require(bool kept, const char* promise);

/// Writes a file in the working folder, without the syncing of `write_file`.
void put(const std::filesystem::path& file, std::string_view bytes);

}  // namespace heed::fuzz
