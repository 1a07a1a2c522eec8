! Every step moves an array descriptor, a scalar and a reduction's result, and none of that is a finding.
program scalars
  implicit none
  real(8), allocatable :: a(:, :)
  real(8) :: total
  integer :: step

  allocate (a(100, 100), source=1d0)
  !$acc data copyin(a)
  do step = 1, 20
    call add_up(a, real(step, 8), total)
  end do
  !$acc end data
  if (total /= 200000) error stop 'WRONG'

contains
  subroutine add_up(values, factor, total)
    real(8), intent(in) :: values(:, :), factor
    real(8), intent(out) :: total
    integer :: i, j
    total = 0
    !$acc parallel loop collapse(2) reduction(+:total) present(values) copyin(factor)
    do j = 1, size(values, 2)
      do i = 1, size(values, 1)
        total = total + factor*values(i, j)
      end do
    end do
  end subroutine
end program
