# frozen_string_literal: true

# Prints "ready". Two threads then deadlock, while the main one sleeps or, given "spin", runs.
class Bank
  def transfer(first, second)
    first.synchronize do
      sleep 0.01 until second.locked?
      second.lock
    end
  end

  def spin
    loop { nil }
  end
end

locks = [Mutex.new, Mutex.new]
[locks, locks.reverse].each { |pair| Thread.new { Bank.new.transfer(*pair) } }
$stdout.syswrite("ready\n")
ARGV == ["spin"] ? Bank.new.spin : sleep(999)
