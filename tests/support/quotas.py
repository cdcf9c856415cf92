"""Two kinds of quota. `wait` is 0 for a request that is served, and `least` the time that so many calls need."""

import math


class Window:
    def __init__(self, requests, seconds):
        self.requests, self.seconds, self.opened, self.used = requests, seconds, -math.inf, 0

    def wait(self, now):
        if now >= self.opened + self.seconds:
            self.opened, self.used = now, 0
        self.used += 1
        return 0 if self.used <= self.requests else math.ceil(self.opened + self.seconds - now)

    def least(self, calls):
        return (math.ceil(calls / self.requests) - 1) * self.seconds


class Bucket:
    def __init__(self, size, rate):
        self.size, self.rate, self.tokens, self.seen = size, rate, size, 0

    def wait(self, now):
        self.tokens, self.seen = min(self.size, self.tokens + (now - self.seen) * self.rate), now
        if self.tokens < 1:
            return math.ceil((1 - self.tokens) / self.rate)
        self.tokens -= 1
        return 0

    def least(self, calls):
        return (calls - self.size) / self.rate
