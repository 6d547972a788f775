# 300 students in teams of five.
name: teams
data:
  students: data/students.csv
  friends: data/friends.csv
  conflicts: data/apart.csv
encoding: {type: groups, size: 5}
fitness:
  - balance: gpa
  - each_gets: friends
    weight: 10
constraints:
  - never_alone: gender == "F"
  - apart: conflicts
  - no_repeats: published
