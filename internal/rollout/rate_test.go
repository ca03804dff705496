package rollout

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestWavesAreNarrowedOnlyAsFarAsNeeded(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		before := make([]Group, 1+dice.IntN(1<<dice.IntN(10)))
		for n := range before {
			before[n] = Group{Surge: dice.IntN(1 << dice.IntN(11)), Outdated: 1 + dice.IntN(1000)}
		}
		after := slices.Clone(before)
		NarrowWaves(after)
		was, is := 0, 0
		for n, g := range after {
			was, is = was+min(before[n].Surge, g.Outdated), is+min(g.Surge, g.Outdated)
			if g.Surge > before[n].Surge || (g.Surge == 0) != (before[n].Surge == 0) {
				t.Fatalf("a surge of %d became %d", before[n].Surge, g.Surge)
			}
		}
		if is > max(widestWave, len(after)) || is < min(was, widestWave-len(after)) || was <= widestWave && !slices.EqualFunc(before, after, sameSurge) {
			t.Fatalf("%d groups with waves of %d in all have %d afterwards", len(after), was, is)
		}
	}
}

func sameSurge(a, b Group) bool { return a.Surge == b.Surge }

func TestManyLaunchesDoNotCrowdOutOtherSteps(t *testing.T) {
	budget, launched := tickBudget{}, 0
	for range 500 {
		if budget.allows(Start{}) {
			launched++
		}
		if !budget.allows(Evict{}) {
			t.Fatal("a drain was put off")
		}
	}
	if launched != cloudStepsPerTick || !budget.allows(Admit{}) {
		t.Errorf("%d launches were allowed, and then %v", launched, budget)
	}
}
