"""Actions that deserve a look under any policy, judged by what they hit. docs/risks.md says how to add a rule."""
