# An exam timetable, as groups: each sitting is a group of exams.
name: timetable
data:
  exams: data/exams.csv
  clashes: data/exam-clashes.csv    # pairs of exams that some student takes both of
  sittings: data/exam-sittings.csv
encoding: {type: groups, groups: sittings, optional: true}
fitness:
  - minimize: total(group.late * sum(students))    # large exams early, to leave time for marking
constraints:
  - apart: clashes
  - require: sum(students) <= group.seats
