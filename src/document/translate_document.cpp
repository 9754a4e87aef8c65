#include "document/translate_document.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "document/characters.hpp"
#include "document/numbers.hpp"
#include "document/paragraph.hpp"
#include "document/segments.hpp"
#include "document/source_words.hpp"
#include "document/warnings.hpp"
#include "support/words.hpp"

namespace heed::document {
namespace {

using inference::Found, inference::Segment, inference::TranslationJob;

/// How a sentence with literals is put to the model.
enum class Form {
  plain,
  after_dash,  ///< as a line of dialogue, which often stops a model from reciting a stock sentence
  omitting,    ///< without the literals, which then go where the alignment puts them
};

/// By how much, in nats for each literal, a translation without stand-ins must be likelier to be preferred.
constexpr double omitting_margin = 0.5;

struct Attempt {
  MaskedText masked;
  std::string input;
  Segment segment;
  /// One for each hypothesis.
  std::vector<std::string> texts;
  bool is_whole = true;

  double stand_ins() const {
    return static_cast<double>(
        std::ranges::count_if(masked.anchors, [](const Anchor& anchor) { return !anchor.stand_in.empty(); }));
  }

  /// Whether the best hypothesis has each stand-in once.
  bool copies() const {
    return std::ranges::all_of(masked.anchors, [&](const Anchor& anchor) {
      if (anchor.stand_in.empty()) return true;
      const std::size_t at = find_stand_in(texts.front(), anchor.stand_in);
      return at != std::string::npos && find_stand_in(texts.front(), anchor.stand_in, at + 1) == std::string::npos;
    });
  }
};

/// A literal that is no part of the grammar only confuses the model, which then says much the same more surely without
/// it. One that is a part leaves a broken sentence behind.
bool reads_better(const Attempt& omitting, const Attempt& other) {
  const double gain = omitting.segment.found.front().log_probability - other.segment.found.front().log_probability;
  const std::vector<std::string_view> words = split_into_words(other.texts.front());
  const auto is_shared = [&](std::string_view word) { return omitting.texts.front().find(word) != std::string::npos; };
  return gain > omitting_margin * other.stand_ins() && 2 * std::ranges::count_if(words, is_shared) > std::ssize(words);
}

struct SentenceJob {
  const Sentence* sentence;
  const std::string* prefix;
  std::size_t line, part;
  Attempt best{};
  /// For the plain attempt, as in a Segment.
  std::function<void(std::string_view)> on_text{};
};

struct Line {
  std::string prefix;
  Paragraph paragraph;
  std::vector<SentenceJob> jobs;
};

/// Adds a sentence's translation to those before it in its line.
void append_sentence(std::string& text, const SentenceJob& job, std::string_view translation) {
  const std::string& lead = job.sentence->lead;
  if (job.part > 0 && (lead.empty() || lead == " ")) return append_segment(text, translation);
  text.append(lead).append(translation);
}

/// A sentence for which the model wrote nothing stays as it was.
std::string translation_of(const SentenceJob& job, std::size_t rank) {
  const std::string& text = job.best.texts[std::min(rank, job.best.texts.size() - 1)];
  const MarkedText& source = job.sentence->marked;
  if (!text.empty()) return text;
  return MarkedView{job.sentence->capitals ? to_upper(source.text) : source.text, source.spans}.unmarked();
}

class DocumentTranslator {
 public:
  explicit DocumentTranslator(const TranslationJob& job) : job_(job), model_(job.model()) {}

  std::vector<Translation> translate(std::span<const std::string> sources, std::size_t first,
                                     inference::TextStreamer* streamer) const {
    std::vector<Line> lines(sources.size());
    model_->parallel_for_small(lines.size(), [&](std::size_t i) { parse(sources[i], first + i, lines[i]); });
    std::vector<SentenceJob*> all;
    for (Line& line : lines) {
      for (SentenceJob& sentence : line.jobs) all.push_back(&sentence);
    }
    streamer != nullptr ? stream_sentences(all, *streamer) : translate_sentences(all);
    std::vector<Translation> translations(lines.size());
    model_->parallel_for_small(lines.size(), [&](std::size_t i) { translations[i] = join(sources[i], lines[i]); });
    return translations;
  }

 private:
  bool knows(std::string_view text) const { return is_known(*model_->tokenizers.source, text); }

  void translate_sentences(const std::vector<SentenceJob*>& all) const {
    attempt(Form::plain, all, [](const Attempt&, const Attempt&) { return true; });
    std::vector<SentenceJob*> with_literals, uncopied;
    for (SentenceJob* sentence : all) {
      if (sentence->best.stand_ins() > 0) with_literals.push_back(sentence);
      if (!sentence->best.copies() && knows("-")) uncopied.push_back(sentence);
    }
    attempt(Form::after_dash, uncopied, [](const Attempt& next, const Attempt&) { return next.copies(); });
    attempt(Form::omitting, with_literals,
            [](const Attempt& next, const Attempt& best) { return !best.copies() || reads_better(next, best); });
    model_->parallel_for_small(all.size(), [&](std::size_t i) { restore(*all[i]); });
  }

  /// A sentence that stays as the model writes it is shown token by token, and any other once it is whole.
  void stream_sentences(const std::vector<SentenceJob*>& all, inference::TextStreamer& streamer) const {
    std::string done;
    for (SentenceJob* job : all) {
      const auto show = [&, job](std::string_view so_far) {
        std::string text = done;
        append_sentence(text, *job, trim(on_one_line(std::string(so_far))));
        streamer.show(text);
      };
      if (job->sentence->marked.spans.empty() && !job->sentence->capitals &&
          !has_long_number(job->sentence->marked.text))
        job->on_text = show;
      translate_sentences({job});
      append_sentence(done, *job, translation_of(*job, 0));
      streamer.show(done);
    }
  }

  void parse(std::string_view source, std::size_t number, Line& line) const {
    line.prefix = job_.take_prefix(source);
    line.paragraph = parse_paragraph(
        source, [&](std::string_view text) { return knows(text); },
        [&](std::string_view text) { return job_.fits(line.prefix + std::string(text)); });
    for (const Sentence& sentence : line.paragraph.sentences)
      line.jobs.push_back({&sentence, &line.prefix, number, line.jobs.size()});
  }

  void attempt(Form form, const std::vector<SentenceJob*>& jobs,
               bool (*wins)(const Attempt& next, const Attempt& best)) const {
    const char letter = knows("X") || !knows("x") ? 'X' : 'x';
    std::vector<Attempt> attempts(jobs.size());
    std::vector<Segment*> segments(jobs.size());
    model_->parallel_for_small(jobs.size(), [&](std::size_t i) {
      Attempt& next = attempts[i];
      next.masked = mask(jobs[i]->sentence->marked.text, letter, form == Form::omitting);
      next.input = (form == Form::after_dash ? "- " : "") + next.masked.text;
      next.segment = job_.make_segment(*jobs[i]->prefix + next.input, jobs[i]->line, jobs[i]->part);
      if (form == Form::plain) next.segment.on_text = jobs[i]->on_text;
      segments[i] = &next.segment;
    });
    job_.run(segments, form == Form::plain);
    model_->parallel_for_small(jobs.size(), [&](std::size_t i) {
      Attempt& next = attempts[i];
      const SourceWords aligner{model_, *jobs[i]->prefix, next.input};
      for (const Found& found : next.segment.found) {
        const std::string text = on_one_line(aligner.decode(job_.without_end(found), next.is_whole));
        std::string_view rest = text;
        if (form == Form::after_dash) take_while(rest, [](char32_t code) { return is_one_of(U"-–— ", code); });
        next.texts.emplace_back(trim(rest));
      }
      if (wins(next, jobs[i]->best)) jobs[i]->best = std::move(next);
    });
  }

  void restore(SentenceJob& job) const {
    const SourceWords aligner{model_, *job.prefix, job.best.masked.text};
    for (std::string& text : job.best.texts) {
      if (text.empty()) continue;
      text = mend_numbers(job.best.masked.text, text);
      // The model aligns the text as it wrote it. Capitals leave the words as they are.
      const std::string shown = job.sentence->capitals ? to_upper(text) : text;
      text = project_spans(job.sentence->marked.spans, job.best.masked, shown, [&] { return aligner.align(text); });
    }
  }

  Translation join(std::string_view source, const Line& line) const {
    std::vector<const Segment*> segments;
    segments.reserve(line.jobs.size());
    for (const SentenceJob& job : line.jobs) segments.push_back(&job.best.segment);
    Translation translation = job_.join(segments, [&](std::size_t rank) {
      std::string text;
      for (const SentenceJob& job : line.jobs) append_sentence(text, job, translation_of(job, rank));
      return text + line.paragraph.tail;
    });
    if (std::ranges::any_of(line.jobs,
                            [](const SentenceJob& job) { return std::ranges::count(job.best.texts, "") > 0; }))
      translation.warnings.emplace_back("the model wrote nothing for a sentence, which is left as it was");
    if (!std::ranges::all_of(line.jobs, [](const SentenceJob& job) { return job.best.is_whole; }))
      translation.warnings.emplace_back(unknown_output_warning);
    if (line.paragraph.has_cut_sentence) {
      translation.warnings.push_back(fmt::format(
          "the source has more than {} tokens in one sentence, so that was translated in pieces", job_.source_limit()));
    }
    check_numbers(source, translation.text(), translation.warnings);
    return translation;
  }

  const TranslationJob& job_;
  const ConditionedModel& model_;
};

}  // namespace

std::vector<Translation> translate_document(const TranslationJob& job, std::span<const std::string> lines,
                                            std::size_t first, inference::TextStreamer* streamer) {
  return DocumentTranslator(job).translate(lines, first, streamer);
}

}  // namespace heed::document
