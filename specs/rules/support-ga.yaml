# Chen, Tu and Xu's method, on a table made from the confidences that they report for two classes.
name: grades
data:
  results:
    file: ../data/class-grades.csv
    read:
      section: {as: category}
encoding: {type: rules, then: grade, keep: all}
fitness:
  - maximize: confidence
constraints:
  - require: support >= 0.01
search: {algorithm: support-ga}
