package scenarios

func groupScenarios() []Scenario { return nil }
