# Students choose projects. A project runs only with enough of them, and nobody supervises too many.
name: projects
data:
  applicants:
    file: data/applicants.csv
    read:
      free: {as: list}
  projects: data/projects.csv
encoding: {type: groups, groups: projects, optional: true}
fitness:
  - prefer: [first, second, third]
    weight: 5
  - diverse: subject
constraints:
  - overlap: free
  - require: size <= 12
    per: group.supervisor
