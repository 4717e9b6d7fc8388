# frozen_string_literal: true

# A report with its time in four places: Ruby code, the regexp engine, the GC, and zlib on a thread
# that does not hold the GVL.
#
#   ruby -I tools/gem/lib examples/ruby/word_report.rb    # writes word_report.html
require "json"
require "wick"
require "zlib"

# Counts the words of a text.
class WordReport
  def initialize(text)
    @text = text
  end

  def words = @text.scan(/\b[a-z]\w+/)
  def counts = words.each_with_object(Hash.new(0)) { |word, seen| seen[word] += 1 }
  def archive = Zlib::Deflate.deflate(@text, Zlib::BEST_COMPRESSION)
  def render = JSON.generate(counts.sort_by { |word, count| [-count, word] })
end

random = Random.new(1)
report = WordReport.new(Array.new(300_000) { random.rand(20_000).to_s(36) }.join(" "))

Wick.profile(output: "word_report.html") do
  archiver = Thread.new { 3.times { report.archive } }
  5.times { report.render }
  archiver.join
end
puts "wrote word_report.html"
