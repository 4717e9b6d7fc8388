# frozen_string_literal: true

# A benchmark for wick compare. The argument is checksum's work, in percent.

def checksum(steps)
  sum = 1
  sum = ((sum * 31) + steps) & 0xffff while (steps -= 1) >= 0
  sum
end

def words(round)
  (1..300).map { |number| (number * round).to_s }.sort.join(",").split(",").size
end

def tally(round)
  (1..600).to_h { |number| [number * round % 97, number] }.size
end

percent = Integer(ARGV.fetch(0))
puts((1..2500).sum { |round| checksum(30 * percent) + words(round) + tally(round) })
