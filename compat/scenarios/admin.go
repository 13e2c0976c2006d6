package scenarios

func adminScenarios() []Scenario { return nil }
