#include "train/tasks/language/held_out.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "support/utf8.hpp"
#include "train/tasks/random.hpp"

namespace heed {
namespace {

constexpr std::size_t unlimited_block = std::size_t{1} << 40;
constexpr std::size_t spool_read_bytes = 1 << 20;

/// A document of up to two blocks, or about one block of a longer one.
struct Piece {
  std::string_view text;
  std::size_t number, document;

  std::size_t hash() const { return std::hash<std::string_view>()(text); }
};

/// The first place from `least` on between paragraphs, or else lines, or else words, or else characters.
std::size_t natural_cut(std::string_view text, std::size_t least) {
  for (const std::string_view gap : {"\n\n", "\n"}) {
    if (const std::size_t at = text.find(gap, least); at != std::string_view::npos) return at + gap.size();
  }
  if (const std::size_t at = text.find(' ', least); at != std::string_view::npos) return at;
  return std::find_if(text.begin() + least, text.end(), starts_character) - text.begin();
}

void for_each_piece(const Spool& spool, std::size_t block, const std::function<void(const Piece&)>& visit) {
  std::string buffer;
  std::string_view rest;
  Piece piece{{}, 0, 0};
  for (std::size_t read = 0; read < spool.size() || !rest.empty();) {
    if (rest.starts_with(document_mark)) {
      rest.remove_prefix(1);
      ++piece.document;
    }
    const std::string_view ahead = rest.substr(0, 2 * block + 1);
    std::size_t end = std::min(ahead.find(document_mark), ahead.size());
    if (end == rest.size() && read < spool.size()) {
      rest = buffer = std::string(rest) + spool.text(read, read + spool_read_bytes);
      read += spool_read_bytes;
      continue;
    }
    if (end > 2 * block) end = natural_cut(ahead.substr(0, 2 * block), block);
    piece.text = rest.substr(0, end);
    if (end > 0) visit(piece);
    ++piece.number;
    rest.remove_prefix(end);
  }
}

/// Joins pieces into documents again.
class PieceJoiner {
 public:
  bool starts_document(const Piece& piece) { return std::exchange(last_, piece.document) != piece.document; }
  void add(const Piece& piece, std::vector<std::string>& documents) {
    (starts_document(piece) ? documents.emplace_back() : documents.back()) += piece.text;
  }

 private:
  std::size_t last_ = 0;
};

/// The pieces to hold out, by their numbers, and the document that each text among them comes from, by its hash.
struct HeldPieces {
  std::unordered_set<std::size_t> numbers;
  std::unordered_map<std::size_t, std::size_t> documents;

  bool has_copy_of(const Piece& piece) const {
    const auto found = documents.find(piece.hash());
    return found != documents.end() && found->second != piece.document;
  }
};

HeldPieces choose_pieces(const Spool& spool, std::size_t bytes, std::size_t block) {
  struct Candidate {
    std::size_t number, hash, bytes;
  };
  std::vector<Candidate> candidates;
  HeldPieces all;
  const double share = static_cast<double>(bytes) / static_cast<double>(spool.size());
  double due = 0;
  for_each_piece(spool, block, [&](const Piece& piece) {
    const auto size = static_cast<double>(piece.text.size());
    due += share * (size + 1);
    if (due < size / 2 || all.has_copy_of(piece)) return;
    due -= size;
    candidates.push_back({piece.number, piece.hash(), piece.text.size()});
    all.documents.emplace(piece.hash(), piece.document);
  });
  std::unordered_map<std::size_t, std::size_t> copied_bytes;
  for_each_piece(spool, block, [&](const Piece& piece) {
    if (all.has_copy_of(piece)) copied_bytes[piece.hash()] += piece.text.size();
  });

  // Copies make some candidates dear, so just a random part of them may be needed.
  Random(0).shuffle(candidates);
  HeldPieces held;
  std::size_t taken = 0;
  for (const Candidate& candidate : candidates) {
    const std::size_t copies = held.documents.contains(candidate.hash) ? 0 : copied_bytes[candidate.hash];
    const std::size_t after = taken + candidate.bytes + copies;
    if (taken >= bytes || after > std::max(spool.size() / 2, bytes)) continue;
    taken = after;
    held.numbers.insert(candidate.number);
    held.documents.emplace(candidate.hash, all.documents.at(candidate.hash));
  }
  return held;
}

void for_each_line(std::string_view text, Cutting cutting, const auto& visit) {
  for (const auto part : std::views::split(text, cutting == Cutting::allowed ? '\n' : document_mark)) {
    std::string_view line(part.begin(), part.end());
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!line.empty()) visit(std::hash<std::string_view>()(line), line.size());
  }
}

}  // namespace

std::vector<std::string> split_at_marks(std::string_view text) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, document_mark)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

void for_each_whole_document(const Spool& documents, const std::function<void(std::string_view)>& visit) {
  for_each_piece(documents, unlimited_block, [&](const Piece& piece) { visit(piece.text); });
}

void hold_out_evenly(SplitText& text, std::size_t bytes, Cutting cutting) {
  if (bytes == 0 || text.documents == 0) return;
  // About ten blocks, unless the documents are short enough to give several whole ones.
  const std::size_t usual = text.training->size() / text.documents;
  const std::size_t tenth = std::clamp<std::size_t>(bytes / 10, std::min<std::size_t>(bytes / 2 + 8, 200), 16'384);
  const std::size_t block =
      cutting == Cutting::never ? unlimited_block : std::max(tenth, 4 * usual <= bytes ? 2 * usual : 0);
  const HeldPieces held = choose_pieces(*text.training, bytes, block);

  const std::unique_ptr<Spool> all = std::exchange(text.training, std::make_unique<Spool>(text.training->folder()));
  text.documents = 0;
  PieceJoiner training, validation;
  for_each_piece(*all, block, [&](const Piece& piece) {
    if (held.numbers.contains(piece.number)) {
      validation.add(piece, text.validation);
    } else if (held.has_copy_of(piece)) {
      text.repeated_bytes += piece.text.size();
    } else {
      if (training.starts_document(piece)) {
        text.training->append({&document_mark, 1});
        ++text.documents;
      }
      text.training->append(piece.text);
    }
  });
}

void hold_out_end(SplitText& text, std::size_t bytes) {
  const std::size_t size = text.training->size();
  std::string end = text.training->text(size - bytes, size);
  // A document stays whole if that costs no more than half of the text.
  const std::size_t mark = end.find(document_mark);
  end.erase(0, mark < bytes / 2 ? mark : std::ranges::find_if(end, starts_character) - end.begin());
  text.training->truncate(size - end.size());
  text.documents -= std::ranges::count(end, document_mark);
  text.validation = split_at_marks(end);
  std::erase(text.validation, "");
}

void remove_trained_text(SplitText& text, Cutting cutting) {
  const std::size_t block = cutting == Cutting::never ? unlimited_block : 4096;
  Spool given(text.training->folder());
  for (const std::string& document : std::exchange(text.validation, {})) given.append(document_mark + document);
  std::unordered_set<std::size_t> unseen;
  for_each_piece(given, block, [&](const Piece& piece) {
    for_each_line(piece.text, cutting, [&](std::size_t hash, std::size_t) { unseen.insert(hash); });
  });
  for_each_piece(*text.training, block, [&](const Piece& piece) {
    for_each_line(piece.text, cutting, [&](std::size_t hash, std::size_t) { unseen.erase(hash); });
  });
  PieceJoiner kept;
  for_each_piece(given, block, [&](const Piece& piece) {
    std::size_t all = 0, seen = 0;
    for_each_line(piece.text, cutting, [&](std::size_t hash, std::size_t size) {
      all += size;
      seen += unseen.contains(hash) ? 0 : size;
    });
    if (seen > 0 && 10 * seen >= 9 * all) {
      text.repeated_bytes += piece.text.size();
    } else {
      kept.add(piece, text.validation);
    }
  });
}

}  // namespace heed
