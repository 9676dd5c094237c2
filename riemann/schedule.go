package riemann

import "math"

// A Schedule gives the step size of step t = 0, 1, ….
type Schedule func(t int) float64

// progress is t/steps, up to 1. A schedule of no steps is over at once.
func progress(t, steps int) float64 {
	if t >= steps || steps < 1 {
		return 1
	}
	return float64(t) / float64(steps)
}

// Constant keeps rate.
func Constant(rate float64) Schedule { return func(int) float64 { return rate } }

// Linear falls from rate towards 0, which it would reach after the given steps.
func Linear(rate float64, steps int) Schedule {
	return func(t int) float64 { return rate * (1 - progress(t, steps)) }
}

// Cosine falls from rate towards 1e-7 along half a cosine wave of the given steps.
func Cosine(rate float64, steps int) Schedule {
	floor := min(rate, 1e-7)
	return func(t int) float64 {
		return floor + (rate-floor)*(1+math.Cos(math.Pi*progress(t, steps)))/2
	}
}

// Geometric falls from rate to a hundredth of it over the given steps, by the same factor at each.
func Geometric(rate float64, steps int) Schedule {
	return func(t int) float64 { return rate * math.Pow(0.01, progress(t, steps)) }
}

// WarmUp rises from a tenth of the first rate of next over the given steps, and then starts next.
func WarmUp(steps int, next Schedule) Schedule {
	return func(t int) float64 {
		if t < steps && steps > 0 {
			return next(0) * (0.1 + 0.9*float64(t)/float64(steps))
		}
		return next(t - max(0, steps))
	}
}
