package main

import "testing"

func TestClassifiesTheBuiltInDigits(t *testing.T) {
	if accuracy, err := train("digits", 15); err != nil || accuracy < 0.93 {
		t.Errorf("accuracy %.3f, %v", accuracy, err)
	}
}
